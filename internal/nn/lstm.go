package nn

// LSTM is one bidirectional layer (Hochreiter and Schmidhuber 1997, with a forget
// gate). Its row for a token is the forward output and then the backward one.
type LSTM struct {
	// Input and Recurrent have a layer for each direction, forward first. Their
	// outputs are the gates in the order input, forget, candidate, output.
	Input, Recurrent [2]*Linear
	// Dropout applies to the input, and RecurrentDropout to the last output as it
	// enters the gates. As in Keras, a text has one mask of each for each direction.
	Dropout, RecurrentDropout float32
}

// Units is the width of one direction's output.
func (l *LSTM) Units() int { return l.Recurrent[0].Weight.Cols }

func (t *tracer) LSTM(_ Tensor, l *LSTM) Tensor {
	t.Recurrent = true
	for _, layer := range append(l.Input[:], l.Recurrent[:]...) {
		t.Linear(nil, layer, nil)
	}
	return nil
}
