package nn

import "math"

// A Batch is the tokens of several texts, with no padding.
type Batch struct {
	Tokens []int32
	Ends   []int32 // where each text ends in Tokens
}

// Add appends a text, given in parts.
func (b *Batch) Add(parts ...[]int32) {
	for _, part := range parts {
		b.Tokens = append(b.Tokens, part...)
	}
	b.Ends = append(b.Ends, int32(len(b.Tokens)))
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Tokens, b.Ends = b.Tokens[:0], b.Ends[:0] }

// Span returns where text i lies in Tokens.
func (b *Batch) Span(i int) (lo, hi int) {
	if i > 0 {
		lo = int(b.Ends[i-1])
	}
	return lo, int(b.Ends[i])
}

// A Tensor is a matrix that belongs to a device, with a row for each token of
// the batch or, once pooled, for each text.
type Tensor any

// A Pass is one run of a network over a batch. An operation uses up the tensors
// given to it, so that their memory is reused while it is still in cache.
// Dropout rates apply only in training.
type Pass interface {
	// Share lets x be given to one more operation.
	Share(x Tensor) Tensor
	Embed(e *Embedding) Tensor
	// Linear applies l without its update. If l has no bias, plus may be a
	// result of Linear to add to.
	Linear(x Tensor, l *Linear, plus Tensor) Tensor
	// Attend is self-attention within each text. The columns of qkv are the
	// queries, the keys and the values. With first set, it gives only the row of
	// each text's first token.
	Attend(qkv Tensor, heads int, first bool, dropout float32) Tensor
	// LSTM runs both directions over each text, from states of zero.
	LSTM(x Tensor, l *LSTM) Tensor
	// Norm normalises dropout(x) + skip. Skip may be nil, and then dropout is 0.
	Norm(x, skip Tensor, n *Norm, dropout float32) Tensor
	Dropout(x Tensor, rate float32) Tensor
	Pool(x Tensor, how Pooling) Tensor
	Activate(x Tensor, f Activation) Tensor
}

// A Network turns each text of a batch into a row of Outputs values.
type Network struct {
	Forward func(Pass) Tensor
	Outputs int
}

// A Scorer runs networks. What it gives for a text depends on no other text.
type Scorer interface {
	// Score writes the network's row for each text to out. It is safe for
	// concurrent use. Alone says that no other batch follows at once, so that
	// this one may take every idle core.
	Score(net *Network, b *Batch, out []float32, alone bool) error
	// Appetite says how to keep the device busy: about how many tokens to put
	// in a batch, and how many batches to score at once.
	Appetite() (tokens, batches int)
	Close() error
}

// A Step is the settings of one step of AdamW.
//
// Weight decay applies to all but vectors and word tables. Of a word table, only
// the rows that occur in the batch move, as in PyTorch's SparseAdam.
type Step struct {
	Number                      int // from 1; it corrects Adam's bias
	Rate, Beta1, Beta2, Epsilon float32
	Decay                       float32
	Clip                        float32 // the gradient is scaled down to this length; 0 for no limit
	Seed                        uint64  // of this step's dropout
}

// Corrected returns the rate and epsilon with Adam's bias corrections folded in.
// A word table takes the plain Epsilon, as it does in SparseAdam.
func (s Step) Corrected() (rate, epsilon float32) {
	n := float64(s.Number)
	root := math.Sqrt(1 - math.Pow(float64(s.Beta2), n))
	return s.Rate * float32(root/(1-math.Pow(float64(s.Beta1), n))), s.Epsilon * float32(root)
}

// Slot names one of the arrays that a trainer keeps for a parameter.
type Slot int

// The slots.
const (
	Value      Slot = iota
	MeanGrad        // Adam's first moment
	SquareGrad      // Adam's second moment
)

// A Trainer holds one network, whose parameters with Learn set it changes. It
// scores with their current values. It is for one goroutine at a time.
type Trainer interface {
	Scorer
	// Learn takes one step down the loss -Σ target·log softmax(output). Targets
	// has a row for each text, already times the text's weight. It returns the
	// loss and the length of the gradient before clipping. If that is not finite,
	// the parameters stay as they were.
	Learn(b *Batch, targets []float32, s Step) (loss, length float32, err error)
	// Get returns a slot of a learning parameter, valid until the next call.
	// For a word table, rows lists the rows in data: those that training has
	// met, in any order. The others have their first values and no moments. For
	// any other parameter it is nil.
	Get(p *Param, s Slot) (rows []int32, data []float32, err error)
	// Set replaces a slot with one in the form that Get returns, from this
	// trainer or from one on another device.
	Set(p *Param, s Slot, rows []int32, data []float32) error
}
