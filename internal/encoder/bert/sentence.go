package bert

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/sentiglot/sentiglot/internal/nn"
)

// Sentence is how sentence-transformers makes one vector of a text's tokens.
type Sentence struct {
	Pooling nn.Pooling
	Steps   []Step
	Width   int  // of the vector
	Lower   bool // texts are put in lower case first
}

// A Step is a module after the pooling: a dense layer, an activation, or both.
type Step struct {
	Dense       *nn.Linear
	Activations []nn.Activation
}

// Module is an entry of modules.json.
type Module struct {
	Index int    `json:"idx"`
	Name  string `json:"name"`
	Path  string `json:"path"`
	Type  string `json:"type"`
}

// Mean is the sentence vector of an encoder that names none.
func (e *Encoder) Mean() *Sentence { return &Sentence{Pooling: nn.Mean, Width: e.Width} }

// LoadSentence reads the modules of a sentence-transformers checkpoint. A dense
// module's tensors are asked of l under its folder, as in "2_Dense/linear.weight".
func (e *Encoder) LoadSentence(read func(name string) ([]byte, error), l *nn.Loader) (*Sentence, error) {
	parse := func(name string, into any) error {
		data, err := read(name)
		if err == nil && json.Unmarshal(data, into) != nil {
			return fmt.Errorf("%s is damaged", name)
		}
		return err
	}
	s := e.Mean()
	var modules []Module
	if err := parse("modules.json", &modules); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	for i, m := range modules {
		var config map[string]any
		var err error
		switch kind := path.Ext("." + m.Type); {
		case kind == ".Transformer" && i == 0 && m.Path == "":
			if err = parse("sentence_bert_config.json", &config); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
			s.Lower = config["do_lower_case"] == true
		case kind == ".Pooling" && i == 1:
			if err = parse(path.Join(m.Path, "config.json"), &config); err == nil {
				s.Pooling, err = pooling(config)
			}
		case kind == ".Dense" && i > 1:
			if err = parse(path.Join(m.Path, "config.json"), &config); err == nil {
				err = s.addDense(m.Path, config, l)
			}
		case kind == ".Normalize" && i > 1:
			s.Steps = append(s.Steps, Step{Activations: []nn.Activation{nn.Unit}})
		default:
			err = fmt.Errorf("the module %s in %q is not implemented; choose another model", m.Type, m.Path)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// pooling reads either form of the module's configuration: a name, or a switch
// for each mode.
func pooling(config map[string]any) (nn.Pooling, error) {
	var modes []string
	for key, value := range config {
		if mode, ok := strings.CutPrefix(key, "pooling_mode_"); ok && value == true {
			modes = append(modes, strings.TrimSuffix(strings.TrimSuffix(mode, "_tokens"), "_token"))
		}
	}
	if mode := config["pooling_mode"]; mode != nil {
		modes = []string{strings.TrimSuffix(strings.Trim(fmt.Sprint(mode), "[]"), "_tokens")}
	}
	how, ok := map[string]nn.Pooling{"cls": nn.First, "mean": nn.Mean, "max": nn.Max, "mean_sqrt_len": nn.RootMean}[strings.Join(modes, " ")]
	if !ok {
		return 0, fmt.Errorf("pooling by %q is not implemented; choose another model", modes)
	}
	return how, nil
}

func (s *Sentence) addDense(folder string, config map[string]any, l *nn.Loader) error {
	step, name := Step{}, fmt.Sprint("sentence.", len(s.Steps))
	switch activation, _ := config["activation_function"].(string); path.Ext(activation) {
	case ".Tanh", "":
		step.Activations = []nn.Activation{nn.Tanh}
	case ".ReLU":
		step.Activations = []nn.Activation{nn.ReLU}
	case ".Identity":
	default:
		return fmt.Errorf("the activation %s is not implemented; choose another model", activation)
	}
	outputs, _ := config["out_features"].(float64)
	if config["use_residual"] == true || outputs < 1 {
		return fmt.Errorf("the dense module in %q is of a kind that is not implemented; choose another model", folder)
	}
	if config["bias"] == false {
		step.Dense = &nn.Linear{Exact: true, Weight: l.Param(name+".weight", int(outputs), s.Width, folder+"/linear.weight")}
	} else {
		step.Dense = l.Linear(nn.Linear{Exact: true}, name, int(outputs), s.Width, folder+"/linear")
	}
	s.Steps, s.Width = append(s.Steps, step), int(outputs)
	return nil
}

// Unit reports whether the vectors have length 1.
func (s *Sentence) Unit() bool { return len(s.Steps) > 0 && s.Steps[len(s.Steps)-1].Dense == nil }

// Embed returns the network from tokens to sentence vectors.
func (e *Encoder) Embed(s *Sentence) *nn.Network {
	return &nn.Network{Outputs: s.Width, Forward: func(p nn.Pass) nn.Tensor {
		x := e.Forward(p, s.Pooling)
		for _, step := range s.Steps {
			if step.Dense != nil {
				x = step.Dense.Forward(p, x)
			}
			for _, f := range step.Activations {
				x = p.Activate(x, f)
			}
		}
		return x
	}}
}
