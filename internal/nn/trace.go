package nn

// Layers lists what networks are made of, each once, in order of first use.
type Layers struct {
	Embeddings []*Embedding
	Linears    []*Linear
	Params     []*Param
	Recurrent  bool // there is an LSTM, whose layers are among Linears
}

// Trace finds the layers of networks by running them on no device.
func Trace(nets ...*Network) Layers {
	t := &tracer{seen: map[*Param]bool{nil: true}}
	for _, net := range nets {
		net.Forward(t)
	}
	return t.Layers
}

type tracer struct {
	Layers
	seen map[*Param]bool
}

// note records a layer's parameters and reports whether the layer is new.
func (t *tracer) note(params ...*Param) bool {
	fresh := !t.seen[params[0]]
	for _, p := range params {
		if !t.seen[p] {
			t.seen[p], t.Params = true, append(t.Params, p)
		}
	}
	return fresh
}

func (t *tracer) Embed(e *Embedding) Tensor {
	if t.note(e.Word, e.Position, e.Kind) {
		t.Embeddings = append(t.Embeddings, e)
	}
	return nil
}

func (t *tracer) Linear(_ Tensor, l *Linear, _ Tensor) Tensor {
	if t.note(l.Weight, l.Bias) {
		t.Linears = append(t.Linears, l)
	}
	return nil
}

func (t *tracer) Norm(_, _ Tensor, n *Norm, _ float32) Tensor {
	t.note(n.Gain, n.Bias)
	return nil
}

func (*tracer) Share(Tensor) Tensor                      { return nil }
func (*tracer) Attend(Tensor, int, bool, float32) Tensor { return nil }
func (*tracer) Dropout(Tensor, float32) Tensor           { return nil }
func (*tracer) Pool(Tensor, Pooling) Tensor              { return nil }
func (*tracer) Activate(Tensor, Activation) Tensor       { return nil }
