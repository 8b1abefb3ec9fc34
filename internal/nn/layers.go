// Package nn describes networks without computing them. A network is a function
// that calls the operations of a Pass; a device gives those their meaning, and
// their backward passes when it trains. So each network is defined once.
package nn

// Embedding turns tokens into rows: a word's vector plus, where the tables
// exist, its position's and the first of Kind.
type Embedding struct {
	Word, Position, Kind *Param
	// Padding is RoBERTa's padding token, after whose number positions start;
	// it is -1 where they start at 0.
	Padding int32
}

// Positions appends the row of the position table for each token of a text.
func (e *Embedding) Positions(dst, text []int32) []int32 {
	next := e.Padding
	for _, token := range text {
		if token == e.Padding { // A text can spell it out, and transformers then does this.
			dst = append(dst, e.Padding)
			continue
		}
		next++
		dst = append(dst, next)
	}
	return dst
}

// Linear is x·Weightᵀ + Bias. Weight has a row for each output.
type Linear struct {
	Weight, Bias *Param // Bias may be nil
	// GELU applies that function to x first, which saves a pass over it.
	GELU bool
	// Exact keeps the layer in float32. Heads see one row a text, so it is cheap.
	Exact bool
	// Tolerant lets int8 scoring give up a bit of precision where that is faster.
	Tolerant bool
	// Down and Up, if set, are a low-rank update: Up(Down(x)) is added.
	Down, Up *Linear
}

// Forward applies the layer and its update.
func (l *Linear) Forward(p Pass, x Tensor) Tensor {
	if l.Down == nil {
		return p.Linear(x, l, nil)
	}
	low := p.Linear(p.Share(x), l.Down, nil)
	return p.Linear(low, l.Up, p.Linear(x, l, nil))
}

// SetUpdate gives the layer a low-rank update.
func (l *Linear) SetUpdate(down, up *Param) {
	l.Down, l.Up = &Linear{Weight: down, GELU: l.GELU}, &Linear{Weight: up}
}

// Merge folds the update into the weight, after which it costs nothing.
func (l *Linear) Merge() {
	if l.Down != nil {
		l.Weight.Values = merged{l.Weight.Values, l.Down.Weight, l.Up.Weight}
		l.Down, l.Up = nil, nil
	}
}

// Calibrate divides the layer's outputs by a temperature, and adds any shift.
func (l *Linear) Calibrate(temperature float32, shift []float32) {
	l.Weight.Values, l.Bias.Values = scaled{l.Weight.Values, 1 / temperature, nil}, scaled{l.Bias.Values, 1 / temperature, shift}
}

// Select keeps the given outputs of the layer, in the given order.
func (l *Linear) Select(outputs []int) {
	weights, biases := stack{Size: l.Weight.Cols}, stack{Size: 1}
	for _, i := range outputs {
		weights.Parts = append(weights.Parts, From(l.Weight.Values, i*l.Weight.Cols))
		biases.Parts = append(biases.Parts, From(l.Bias.Values, i))
	}
	l.Weight.Rows, l.Weight.Values, l.Bias.Cols, l.Bias.Values = len(outputs), weights, len(outputs), biases
}

// Norm is layer normalisation.
type Norm struct {
	Gain, Bias *Param
	Epsilon    float32
}

// Pooling makes one row of each text's rows.
type Pooling int

// The poolings. Nothing can learn beneath Max.
const (
	First    Pooling = iota
	Mean             // the sum over the count
	RootMean         // the sum over the count's square root
	Max
	Last // of an LSTM's rows, the last output of each direction
)

// Activation is a function of each row.
type Activation int

// The activations of heads. Nothing can learn beneath Unit.
const (
	Tanh Activation = iota
	ReLU
	Unit // scales the row to length 1
)
