package weights

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// A pickle is a program for a stack machine, which in Python may call any
// function. This machine only builds data: a name must be one of those in
// torchNames, which stand for our own constructors.
//
// Values are nil, bool, int, float64, string, *list (for tuples too), *Dict,
// and what those constructors return.

// The limits are far above the largest real pickle here, LASER's dictionary of
// 1.5 MB and 220,000 instructions.
const (
	maxPickle       = 64 << 20
	maxInstructions = 4_000_000
	maxNesting      = 64
)

// A Dict is a Python dictionary, less the entries whose keys are not strings.
type Dict struct {
	Items map[string]any
	depth int
}

type list struct {
	items []any
	depth int
}

// A constructor is what a pickle gets for a name that it may call.
type constructor func(args []any) (any, bool)

var errPickle = errors.New("its pickle is malformed")

// An unpickler keeps its first error, after which it reads only zeros.
type unpickler struct {
	in         *bufio.Reader
	read       int64 // bytes
	steps      int
	persistent constructor
	err        error

	stack []any
	marks []int
	memo  map[int]any
}

func (u *unpickler) require(ok bool, otherwise error) bool {
	if !ok && u.err == nil {
		u.err = otherwise
	}
	return ok
}

// load runs the next pickle.
func (u *unpickler) load() any {
	u.stack, u.marks, u.memo = nil, nil, map[int]any{}
	for u.err == nil {
		u.steps++
		u.require(u.steps <= maxInstructions, errPickleSize)
		if op := byte(u.number(1)); op != '.' {
			u.step(op)
		} else {
			return u.pop(1)[0]
		}
	}
	return nil
}

var (
	errPickleSize = fmt.Errorf("its pickle has more than %d bytes or %d instructions", maxPickle, maxInstructions)
	errNesting    = fmt.Errorf("its pickle nests more than %d deep", maxNesting)
	errCutOff     = errors.New("it is cut off")
)

// step carries out an instruction of protocols 2 to 5. The comments give
// pickletools' names.
func (u *unpickler) step(op byte) {
	switch op {
	case 0x80: // PROTO
		u.number(1)
	case 0x95: // FRAME
		u.number(8)
	case '(': // MARK
		u.marks = append(u.marks, len(u.stack))
		u.require(len(u.marks) <= maxNesting, errNesting)
	case 'q': // BINPUT
		u.memo[u.number(1)] = u.top()
	case 'r': // LONG_BINPUT
		u.memo[u.number(4)] = u.top()
	case 0x94: // MEMOIZE
		u.memo[len(u.memo)] = u.top()
	case 'h': // BINGET
		u.recall(u.number(1))
	case 'j': // LONG_BINGET
		u.recall(u.number(4))

	case 'N': // NONE
		u.push(nil)
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		u.push(op == 0x88)
	case 'K': // BININT1
		u.push(u.number(1))
	case 'M': // BININT2
		u.push(u.number(2))
	case 'J': // BININT
		u.push(int(int32(u.number(4))))
	case 0x8a: // LONG1
		u.push(u.long(u.number(1)))
	case 'G': // BINFLOAT
		u.push(math.Float64frombits(binary.BigEndian.Uint64(u.peek(8))))
	case 'U', 0x8c: // SHORT_BINSTRING, SHORT_BINUNICODE
		u.push(u.text(u.number(1)))
	case 'T', 'X': // BINSTRING, BINUNICODE
		u.push(u.text(u.number(4)))

	case ')', ']': // EMPTY_TUPLE, EMPTY_LIST
		u.push(new(list))
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		u.push(u.extend(u.pop(int(op-0x84)), new(list)))
	case 't': // TUPLE
		u.push(u.extend(u.popMarked(), new(list)))
	case 'a': // APPEND
		u.extend(u.pop(1), u.top())
	case 'e': // APPENDS
		u.extend(u.popMarked(), u.top())
	case '}': // EMPTY_DICT
		u.push(&Dict{Items: map[string]any{}})
	case 's': // SETITEM
		u.update(u.pop(2), u.top())
	case 'u': // SETITEMS
		u.update(u.popMarked(), u.top())

	case 'c': // GLOBAL
		u.name(u.line(), u.line())
	case 0x93: // STACK_GLOBAL
		parts := u.pop(2)
		module, _ := parts[0].(string)
		name, _ := parts[1].(string)
		u.name(module, name)
	case 'R': // REDUCE
		parts := u.pop(2)
		f, _ := parts[0].(constructor)
		u.call(f, parts[1])
	case 'Q': // BINPERSID
		u.call(u.persistent, u.pop(1)[0])
	case 'b': // BUILD, which gives a state dictionary its _metadata
		u.pop(1)
	default:
		u.require(false, fmt.Errorf("its pickle has the instruction %#02x, which weights do not need", op))
	}
}

// peek consumes a few bytes, which are valid until the next read.
func (u *unpickler) peek(n int) []byte {
	data, _ := u.in.Peek(n)
	if u.read += int64(n); !u.require(len(data) == n, errCutOff) {
		return make([]byte, n)
	}
	_, _ = u.in.Discard(n) // they are in the buffer
	return data
}

func (u *unpickler) number(size int) (n int) {
	for i, b := range u.peek(size) {
		n |= int(b) << (8 * i)
	}
	return n
}

// long returns a signed integer, or the bytes of one too large for an int.
func (u *unpickler) long(size int) any {
	if size > 8 {
		return string(u.peek(size))
	}
	spare := 64 - 8*size
	return int(int64(u.number(size)) << spare >> spare)
}

// text takes memory only as the bytes arrive, whatever size the file claims.
func (u *unpickler) text(size int) string {
	if !u.require(size >= 0 && u.read+int64(size) <= maxPickle, errPickleSize) {
		return ""
	} else if size <= u.in.Size() {
		return string(u.peek(size))
	}
	var s strings.Builder
	n, err := io.CopyN(&s, u.in, int64(size))
	u.read += n
	u.require(err == nil, errCutOff)
	return s.String()
}

func (u *unpickler) line() string {
	data, err := u.in.ReadSlice('\n')
	u.read += int64(len(data))
	u.require(err == nil, errPickle)
	return strings.TrimSuffix(string(data), "\n")
}

func (u *unpickler) push(v any) { u.stack = append(u.stack, v) }

// pop returns the last n values, which are valid until the next push.
func (u *unpickler) pop(n int) []any {
	from := len(u.stack) - n
	if !u.require(n >= 0 && from >= 0, errPickle) {
		return make([]any, max(n, 0))
	}
	values := u.stack[from:]
	u.stack = u.stack[:from]
	return values
}

func (u *unpickler) top() any {
	if !u.require(len(u.stack) > 0, errPickle) {
		return nil
	}
	return u.stack[len(u.stack)-1]
}

func (u *unpickler) popMarked() []any {
	last := len(u.marks) - 1
	if !u.require(last >= 0, errPickle) {
		return nil
	}
	from := u.marks[last]
	u.marks = u.marks[:last]
	return u.pop(len(u.stack) - from)
}

func (u *unpickler) recall(key int) {
	v, ok := u.memo[key]
	u.require(ok, errPickle)
	u.push(v)
}

// deepen raises a container's depth for the values that go into it.
func (u *unpickler) deepen(depth *int, values []any) {
	for _, v := range values {
		switch v := v.(type) {
		case *list:
			*depth = max(*depth, v.depth+1)
		case *Dict:
			*depth = max(*depth, v.depth+1)
		}
	}
	u.require(*depth < maxNesting, errNesting)
}

func (u *unpickler) extend(values []any, target any) any {
	if l, ok := target.(*list); u.require(ok, errPickle) {
		u.deepen(&l.depth, values)
		l.items = append(l.items, values...)
	}
	return target
}

func (u *unpickler) update(pairs []any, target any) {
	if d, ok := target.(*Dict); u.require(ok && len(pairs)%2 == 0, errPickle) {
		u.deepen(&d.depth, pairs)
		for pair := range slices.Chunk(pairs, 2) {
			if key, ok := pair[0].(string); ok {
				d.Items[key] = pair[1]
			}
		}
	}
}

func (u *unpickler) name(module, name string) {
	v, ok := torchNames[module+"."+name]
	if u.push(v); !ok {
		u.require(false, fmt.Errorf("its pickle names %.80q, which is not a part of plain weights; nothing was run", module+"."+name))
	}
}

func (u *unpickler) call(f constructor, arguments any) {
	if args, ok := arguments.(*list); u.require(ok && f != nil, errPickle) {
		v, ok := f(args.items)
		u.require(ok, errPickle)
		u.push(v)
	}
}
