package sentiglot

import (
	"os"
	"path/filepath"

	"github.com/sentiglot/sentiglot/internal/model"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// Info describes an open model.
type Info struct {
	// Name is the one that it was opened by, less any folders on disk.
	Name      string
	Precision Precision
	Threads   int
	// Window is how many tokens its network has room for at once, or 0 if it has no tokens.
	Window int
	// Pooling is how an encoder makes one vector of a text's tokens: cls, mean,
	// mean_sqrt_len or max.
	Pooling string
}

// Info describes the model.
func (m *Model) Info() Info {
	info := Info{Name: m.model.Name, Precision: Precision(m.device.Type.String()), Threads: m.device.Threads}
	if path, err := filepath.Abs(info.Name); err == nil {
		if _, err := os.Stat(path); err == nil {
			info.Name = filepath.Base(path)
		}
	}
	if r := model.ReaderOf(m.engine); r != nil {
		info.Window = len(r.Prefix) + r.Room + len(r.Suffix)
	}
	if b := m.model.BERT(); b != nil {
		info.Window = b.Config.Window()
		info.Pooling = map[nn.Pooling]string{nn.First: "cls", nn.Mean: "mean", nn.RootMean: "mean_sqrt_len", nn.Max: "max"}[b.Sentence.Pooling]
	} else if m.model.Encoder != nil {
		info.Pooling = "max" // as in LASER
	}
	return info
}

// Tokens returns a text's length as Info.Window counts it, special tokens included.
func (m *Model) Tokens(text string) int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	r := model.ReaderOf(m.engine)
	if r == nil || m.closed {
		return 0
	}
	return len(r.Prefix) + len(r.Tokens(make([]int32, 0, 64), text)) + len(r.Suffix)
}
