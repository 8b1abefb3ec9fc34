package scoring

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/table"
)

// A journal keeps a run's answers, each with a hash of its row. Resuming writes
// the output anew from them, which gives the bytes of an unbroken run in every
// format, compressed or not.
//
// The file is a series of records: a length, a CRC-32C, and a payload. The first
// payload names the model; each later one is a row's hash and its added cells.
type journal struct {
	dir    string
	unlock func()
	file   *os.File
	strict bool
	notify func(string)

	old     *bufio.Reader // an earlier run's records; nil once they are used up
	size    int64         // of the records that are known to be good
	rows    int           // in those records
	pending []byte
	added   int // rows in pending
	scratch []byte
}

// castagnoli is the CRC that processors have an instruction for.
var castagnoli = crc32.MakeTable(crc32.Castagnoli)

var errChanged = errors.New("cannot resume")

func openJournal(output, fingerprint string, strict bool, notify func(string)) (*journal, error) {
	j := &journal{dir: output + ".resume", strict: strict, notify: notify}
	var err error
	if j.unlock, err = atomicfile.Lock(j.dir, output); err != nil {
		return nil, err
	}
	if j.file, err = os.OpenFile(filepath.Join(j.dir, "answers"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		j.unlock()
		return nil, err
	}
	j.old = bufio.NewReader(j.file)
	header := "sentiglot answers 1 " + fingerprint
	switch found := j.read(); {
	case string(found) == header:
		j.size = int64(8 + len(found))
		return j, nil
	case found != nil && strict:
		j.close(false)
		return nil, fmt.Errorf("%w: the model, --precision, --labels or --min-confidence has changed; leave out --resume to start again", errChanged)
	}
	j.pending = appendRecord(nil, []byte(header))
	if err = j.endReplay(); err != nil {
		j.close(false)
		return nil, err
	}
	return j, nil
}

func appendRecord(out, payload []byte) []byte {
	out = binary.LittleEndian.AppendUint32(out, uint32(len(payload)))
	out = binary.LittleEndian.AppendUint32(out, crc32.Checksum(payload, castagnoli))
	return append(out, payload...)
}

// read returns the next old payload, or nil where a kill or a crash cut the file off.
func (j *journal) read() []byte {
	var head [8]byte
	_, err := io.ReadFull(j.old, head[:])
	size := binary.LittleEndian.Uint32(head[:])
	if err != nil || size < 8 || size > 1<<20 {
		return nil
	}
	payload := make([]byte, size)
	if _, err := io.ReadFull(j.old, payload); err != nil || crc32.Checksum(payload, castagnoli) != binary.LittleEndian.Uint32(head[4:]) {
		return nil
	}
	return payload
}

// hash covers the cells and which text was taken from them, and so every
// setting for reading that makes a difference.
func (j *journal) hash(row table.Row, text string) uint64 {
	data := j.scratch[:0]
	data = append(data, text...)
	for i, c := range row.Cells {
		if c.Text != "" {
			data = append(append(append(append(data, 0), row.Source.Columns[i]...), 0), c.Text...)
		}
	}
	j.scratch = data
	return uint64(len(data))<<32 | uint64(crc32.Checksum(data, castagnoli))
}

// replay writes the rows of in whose answers are in the journal.
func (j *journal) replay(in *Input, width int, write func(table.Row, []string) error) error {
	var rows []table.Row
	var texts []string
	done := 0
	for j.old != nil {
		payload := j.read()
		if payload == nil {
			break
		}
		if done == len(rows) {
			in.finished(rows)
			var err error
			if rows, texts, err = in.next(); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			done = 0
		}
		values := strings.SplitN(string(payload[8:]), "\x00", width)
		if rows == nil || binary.LittleEndian.Uint64(payload) != j.hash(rows[done], texts[done]) || len(values) != width {
			const advice = "; leave out --resume to score from there on again"
			if j.strict && rows == nil {
				return fmt.Errorf("%w: the input has changed, and now ends after %d rows%s", errChanged, j.rows, advice)
			} else if j.strict {
				return rows[done].Errorf("%w: this row, or a setting for reading it, has changed%s", errChanged, advice)
			}
			break
		}
		if err := write(rows[done], values); err != nil {
			return err
		}
		done, j.rows, j.size = done+1, j.rows+1, j.size+int64(8+len(payload))
	}
	in.finished(rows[:done])
	in.pending = rows[done:]
	if j.rows > 0 {
		j.notify(fmt.Sprintf("resuming after %d rows", j.rows))
	}
	return j.endReplay()
}

func (j *journal) endReplay() error {
	j.old = nil
	return j.file.Truncate(j.size)
}

func (j *journal) add(row table.Row, text string, values []string) {
	hash := j.hash(row, text)
	payload := binary.LittleEndian.AppendUint64(j.scratch[:0], hash)
	for _, value := range values {
		payload = append(append(payload, value...), 0)
	}
	j.pending = appendRecord(j.pending, payload[:len(payload)-1])
	j.added++
}

func (j *journal) flush() error {
	if _, err := j.file.WriteAt(j.pending, j.size); err != nil {
		return fmt.Errorf("cannot write %s: %w", j.dir, cmp.Or(errors.Unwrap(err), err))
	}
	j.size, j.rows = j.size+int64(len(j.pending)), j.rows+j.added
	j.pending, j.added = j.pending[:0], 0
	return nil
}

// close removes the journal if the run is done or it holds nothing, and
// otherwise returns the number of rows known to be in it.
func (j *journal) close(done bool) int {
	defer j.unlock()
	j.file.Close()
	if done || j.rows == 0 && j.old == nil {
		os.Remove(j.file.Name())
		return 0
	}
	return j.rows
}
