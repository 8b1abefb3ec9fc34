package kernel

import "math"

// KeptGates is the number of values for each unit that Cell keeps for
// CellBackward: the four gates, and the tanh of the state.
const KeptGates = 5

// cellLanes is the least number of units for the assembly twins. They end on a
// vector that overlaps the one before, so no result may lie where an input does.
const cellLanes = 8

// Cell takes one step of an LSTM from the state before, and sets the new state
// and the output. The gates' inputs are x plus recurrent, in the order input,
// forget, candidate, output. None of the slices may overlap.
func (p *Path) Cell(out, state, gates, before, x, recurrent []float32) {
	n, f := len(out), p.cell
	if n < cellLanes {
		f = cell
	}
	f(out, state[:n], gates[:KeptGates*n], before[:n], x[:4*n], recurrent[:4*n])
}

func sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }

func tanh(x float32) float32 { return float32(math.Tanh(float64(x))) }

func cell(out, state, gates, before, x, recurrent []float32) {
	n := len(out)
	for j := range out {
		sum := func(gate int) float32 { return x[gate*n+j] + recurrent[gate*n+j] }
		i, f, g, o := sigmoid(sum(0)), sigmoid(sum(1)), tanh(sum(2)), sigmoid(sum(3))
		state[j] = f*before[j] + i*g
		t := tanh(state[j])
		out[j], gates[j], gates[n+j], gates[2*n+j], gates[3*n+j], gates[4*n+j] = o*t, i, f, g, o, t
	}
}

// CellBackward sets the gradients of Cell's x and of the state before, from
// those of its state and of its output, which comes in two parts that add up.
// None of the results may overlap an input.
func (p *Path) CellBackward(xGrad, beforeGrad, stateGrad, outGrad, laterGrad, gates, before []float32) {
	n, f := len(before), p.cellBackward
	if n < cellLanes {
		f = cellBackward
	}
	f(xGrad[:4*n], beforeGrad[:n], stateGrad[:n], outGrad[:n], laterGrad[:n], gates[:KeptGates*n], before)
}

func cellBackward(xGrad, beforeGrad, stateGrad, outGrad, laterGrad, gates, before []float32) {
	n := len(before)
	for j := range before {
		i, f, g, o, t := gates[j], gates[n+j], gates[2*n+j], gates[3*n+j], gates[4*n+j]
		out := outGrad[j] + laterGrad[j]
		state := stateGrad[j] + out*o*(1-t*t)
		xGrad[j], xGrad[n+j] = state*g*(i-i*i), state*before[j]*(f-f*f)
		xGrad[2*n+j], xGrad[3*n+j] = state*i*(1-g*g), out*t*(o-o*o)
		beforeGrad[j] = state * f
	}
}
