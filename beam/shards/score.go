package shards

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/sentiglot/sentiglot/internal/dataset"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

// An unreadable is an error in a shard itself, which trying again would not mend.
type unreadable struct{ error }

// score writes a shard's files, unless an earlier attempt has.
func (o Options) score(ctx context.Context, shard Shard) (Report, error) {
	model, err := o.Model.open(ctx)
	if err != nil {
		return Report{}, err
	}
	local, discard, err := fetch(ctx, shard.Input)
	if err != nil {
		return Report{}, err
	}
	defer discard()

	settings, sum := o, sha256.New()
	settings.Model = Model{} // its fingerprint says all that matters
	fmt.Fprintf(sum, "%#v %#v %s\n", shard, settings, model.Fingerprint())
	if err := read(ctx, local, sum); err != nil {
		return Report{}, err
	}
	report := Report{Shard: shard, Checksum: fmt.Sprintf("%x", sum.Sum(nil))}
	var earlier Report
	if readJSON(ctx, shard.Done, &earlier) == nil && earlier.Checksum == report.Checksum && earlier.Failure == "" &&
		exists(ctx, shard.Output) && exists(ctx, shard.Bad) == (earlier.BadRows > 0) {
		earlier.Reused = true
		return earlier, nil
	}

	if err := shard.checkNotReplaced(); err != nil {
		return Report{}, err
	}
	if err := remove(ctx, shard.Done); err != nil {
		return Report{}, err
	}
	err = o.predict(ctx, scoring.WithMinConfidence(model, o.MinConfidence), local, &report)
	if errors.As(err, new(unreadable)) && ctx.Err() == nil {
		report.Rows, report.BadRows, report.Failure = 0, 0, strings.ReplaceAll(err.Error(), local, shard.Input)
		err = remove(ctx, shard.Output)
	}
	if err == nil && report.BadRows == 0 {
		err = remove(ctx, shard.Bad)
	}
	if err != nil {
		return Report{}, err
	}
	return report, writeJSON(ctx, shard.Done, report)
}

func (s Shard) checkNotReplaced() error {
	input, _ := os.Stat(s.Input)
	for _, name := range []string{s.Output, s.Bad, s.Done} {
		if output, _ := os.Stat(name); name == s.Input || os.SameFile(input, output) {
			return fmt.Errorf("%s is also an input, and would be lost; write to another folder", name)
		}
	}
	return nil
}

// predict writes the scored and the bad rows of the file at local, and counts them.
func (o Options) predict(ctx context.Context, model scoring.Classifier, local string, report *Report) error {
	shard := report.Shard
	// Bad rows wait on disk, since every row may be one.
	spool, err := os.CreateTemp("", "sentiglot-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	buffer := bufio.NewWriter(spool)
	bad := json.NewEncoder(buffer)
	bad.SetEscapeHTML(false)

	var badRows int64
	var notes []string
	reading := o.reading()
	reading.Notify = func(note string) { notes = append(notes, strings.TrimPrefix(strings.TrimPrefix(note, local), ": ")) }
	reading.Reject = func(broken *table.RowError) {
		row := BadRow{File: shard.Input, Line: broken.Line, Reason: broken.Err.Error(), Row: broken.Text}
		if !utf8.ValidString(row.Row) {
			row.Bytes = []byte(row.Row)
		}
		badRows++
		_ = bad.Encode(row) // Flush reports a failed write
	}
	r, err := reading.Open(ctx, []string{local})
	if err != nil {
		return unreadable{err}
	}
	defer r.Close()
	in := &scoring.Input{Reader: r}
	if in.Texts, err = reading.Texts(r); err != nil {
		return unreadable{err}
	}
	err = write(ctx, shard.Output, func(w io.Writer) error {
		if err := scoring.Predict(ctx, model, in, w, compression(shard.Output), o.Format); err != nil || badRows == 0 {
			return err
		}
		if err := buffer.Flush(); err != nil {
			return err
		}
		return write(ctx, shard.Bad, func(w io.Writer) error { return read(ctx, spool.Name(), w) })
	})
	if _, ok := errors.AsType[*table.RowError](err); ok {
		return unreadable{err}
	} else if err != nil {
		return err
	}
	report.Rows, report.BadRows, report.Notes = int64(in.Rows()), badRows, notes
	return nil
}

func (o Options) reading() dataset.Options {
	reading := dataset.Options{
		Options:    table.Options{Format: o.InputFormat, Encoding: o.Encoding, NoHeader: o.NoHeader, HeaderRow: o.HeaderRow},
		TextColumn: o.TextColumn,
	}
	if o.Quotes != "" {
		reading.Quotes = new(o.Quotes == "yes")
	}
	return reading
}

func readJSON(ctx context.Context, name string, value any) error {
	var data bytes.Buffer
	if err := read(ctx, name, &data); err != nil {
		return err
	}
	return json.Unmarshal(data.Bytes(), value)
}

func writeJSON(ctx context.Context, name string, value any) error {
	return write(ctx, name, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
}
