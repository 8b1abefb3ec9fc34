//go:build !cuda

package cuda

import (
	"errors"

	"github.com/sentiglot/sentiglot/internal/kernel"
	"github.com/sentiglot/sentiglot/internal/nn"
)

var errAbsent = errors.New("this build has no GPU support\n" +
	"get one that has: go install -tags cuda github.com/sentiglot/sentiglot/cmd/sentiglot@latest")

// NewScorer says how to get a build that has the device.
func NewScorer(kernel.Type, ...*nn.Network) (nn.Scorer, error) { return nil, errAbsent }

// NewTrainer says how to get a build that has the device.
func NewTrainer(kernel.Type, *nn.Network) (nn.Trainer, error) { return nil, errAbsent }
