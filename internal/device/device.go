// Package device chooses what networks run on.
package device

import (
	"github.com/sentiglot/sentiglot/internal/device/cpu"
	"github.com/sentiglot/sentiglot/internal/device/cuda"
	"github.com/sentiglot/sentiglot/internal/nn"
)

// Device is the processor with its settings, or a GPU with their type.
type Device struct {
	cpu.Settings
	CUDA bool
}

func (d Device) String() string {
	if d.CUDA {
		return "cuda " + d.Type.String()
	}
	return d.Path.String() + " " + d.Type.String()
}

// Trainer returns a trainer of the network.
func (d Device) Trainer(net *nn.Network) (nn.Trainer, error) {
	if d.CUDA {
		return cuda.NewTrainer(d.Type, net)
	}
	return cpu.NewTrainer(d.Settings, net)
}
