package weights

import "github.com/sentiglot/sentiglot/internal/nn"

// Own returns a parameter as our model files hold it.
func Own(p *nn.Param) Entry { return Floats(p.Name, p.Shape(1), p.Values.Read) }

// Foreign returns a parameter as a transformers checkpoint holds it.
func Foreign(p *nn.Param) (entries []Entry) {
	for i, name := range p.Foreign {
		entries = append(entries, Floats(name, p.Shape(len(p.Foreign)), nn.From(p.Values, i*p.Size()/len(p.Foreign)).Read))
	}
	return entries
}
