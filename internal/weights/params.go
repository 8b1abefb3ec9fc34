package weights

import "github.com/sentiglot/sentiglot/internal/nn"

// Find returns a tensor as nn.Loader.Find does. A nil file has none.
func (f *File) Find(name string) (nn.Values, []int) {
	if f == nil || f.Tensors[name] == nil {
		return nil, nil
	}
	return f.Tensors[name], f.Tensors[name].Shape
}

// Own returns a parameter as our model files hold it.
func Own(p *nn.Param) Entry { return Floats(p.Name, p.Shape(1), p.Values.Read) }

// Foreign returns a parameter as a transformers checkpoint holds it.
func Foreign(p *nn.Param) (entries []Entry) {
	for i, name := range p.Foreign {
		entries = append(entries, Floats(name, p.Shape(len(p.Foreign)), nn.From(p.Values, i*p.Size()/len(p.Foreign)).Read))
	}
	return entries
}
