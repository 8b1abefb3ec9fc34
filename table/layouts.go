package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file reads plain text, and the labelled layouts of the field that are
// built on it.

func textRow(at piece, texts ...string) Row {
	row := Row{Line: at.line, offset: at.offset, Cells: make([]Cell, len(texts))}
	for i, text := range texts {
		row.Cells[i].Text = text
	}
	return row
}

func readLines(s *Source, lines *pieces) error {
	s.format, s.Columns = Lines, []string{"text"}
	return s.stream(lines, nextLine, nextLine)
}

func nextLine(_ *Source, lines *pieces) (Row, error) {
	line := lines.next()
	return textRow(line, line.body()), line.err
}

func nextFilled(lines *pieces) piece {
	for {
		if line := lines.next(); line.err != nil || strings.TrimSpace(line.text) != "" {
			return line
		}
	}
}

var (
	fastTextStart = pattern(`^\s*__label__\S`)
	fastTextLine  = pattern(`^\s*__label__(\S+)\s?`)
	conllStart    = pattern(`^meta[ \t]+(\d+)(?:[ \t]+(\S+))?\s*$`)
)

func readFastText(s *Source, lines *pieces) error {
	s.format, s.Columns = FastText, []string{"label", "text"}
	return s.stream(lines, nextFastText, nextFastText)
}

func nextFastText(s *Source, lines *pieces) (Row, error) {
	line := nextFilled(lines)
	if line.err != nil {
		return Row{}, line.err
	}
	match := fastTextLine().FindStringSubmatch(line.body())
	if match == nil {
		return Row{}, s.errorAt(line.line, "the line does not start with __label__, as the first one does")
	}
	text := line.body()[len(match[0]):]
	if fastTextStart().MatchString(text) {
		return Row{}, s.errorAt(line.line, "the line has several labels; keep one for each text")
	}
	return textRow(line, match[1], text), nil
}

// readCoNLL reads SentiMix's blocks: "meta ID LABEL", then a token and its
// language on each line, then an empty line.
func readCoNLL(s *Source, lines *pieces) error {
	s.format, s.Columns = CoNLL, []string{"id", "label", "text"}
	return s.stream(lines, nextCoNLL, nextCoNLL)
}

func nextCoNLL(s *Source, lines *pieces) (Row, error) {
	first := nextFilled(lines)
	if first.err != nil {
		return Row{}, first.err
	}
	meta := conllStart().FindStringSubmatch(first.body())
	if meta == nil {
		return Row{}, s.errorAt(first.line, `a block must start with "meta", an id and a label`)
	}
	var text strings.Builder
	for {
		line := lines.next()
		switch {
		case line.err != nil && !errors.Is(line.err, io.EOF):
			return Row{}, line.err
		case strings.TrimSpace(line.text) == "":
			return textRow(first, meta[1], meta[2], strings.TrimSuffix(text.String(), " ")), nil
		case strings.HasPrefix(line.text, "meta") && conllStart().MatchString(line.body()):
			return Row{}, s.errorAt(line.line, "a new block needs an empty line before it")
		case text.Len() > maxRowBytes:
			return Row{}, s.errorAt(first.line, "a block is longer than the limit of %d MB", maxRowBytes>>20)
		}
		if token, _, _ := strings.Cut(line.body(), "\t"); token != "" {
			text.WriteString(token + " ")
		}
	}
}

// pairUp makes one input of TweetEval's x_text.txt and x_labels.txt if both
// are named, or if one is and the caller needs labels.
func pairUp(paths []string, labelled bool) []*input {
	available := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil && (labelled || slices.Contains(paths, path))
	}
	var inputs []*input
	paired := map[string]bool{}
	for _, path := range paths {
		in := &input{path: path}
		if stem, ok := strings.CutSuffix(path, "text.txt"); ok && available(stem+"labels.txt") {
			in.labels = stem + "labels.txt"
		} else if stem, ok := strings.CutSuffix(path, "labels.txt"); ok && available(stem+"text.txt") {
			in.path, in.labels = stem+"text.txt", path
		}
		if !paired[in.labels] {
			inputs = append(inputs, in)
		}
		paired[in.labels] = in.labels != ""
	}
	return inputs
}

func readPaired(ctx context.Context, s *Source, in *input, texts *pieces, o *Options) error {
	s.format, s.Columns = Lines, []string{"label", "text"}
	labels, err := in.sideFile(ctx, in.labels, o)
	if err != nil {
		return err
	}
	// TweetEval names its numeric labels in a file beside them.
	names := map[string]string{}
	mapping := filepath.Join(filepath.Dir(in.labels), "mapping.txt")
	if lines, err := in.sideFile(ctx, mapping, o); err == nil {
		for _, line := range lines.head {
			number, name, _ := strings.Cut(line.body(), "\t")
			names[number] = name
		}
		s.notes = append(s.notes, "the labels' names are from "+mapping)
	}
	return s.stream(texts, nextPair(labels.preview(), in.labels, names), nextPair(labels, in.labels, names))
}

func nextPair(labels *pieces, path string, names map[string]string) parser {
	return func(s *Source, texts *pieces) (Row, error) {
		text, label := texts.next(), labels.next()
		// Empty lines at the end of either file do not count.
		if errors.Is(text.err, io.EOF) && label.err == nil && label.body() == "" {
			label = nextFilled(labels)
		} else if errors.Is(label.err, io.EOF) && text.err == nil && text.body() == "" {
			text = nextFilled(texts)
		}
		if errors.Is(text.err, io.EOF) && label.err == nil || errors.Is(label.err, io.EOF) && text.err == nil {
			return Row{}, s.errorAt(max(text.line, label.line), "this file and %s differ in length; each text needs a label on the same line", path)
		}
		return textRow(text, cmp.Or(names[strings.TrimSpace(label.text)], label.body()), text.body()), cmp.Or(label.err, text.err)
	}
}

func (in *input) sideFile(ctx context.Context, path string, o *Options) (*pieces, error) {
	data, _, err := in.bytes(ctx, path, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s := &Source{Name: path}
	text, err := s.decode(data, o.Encoding)
	if err != nil {
		return nil, err
	}
	return newLines(s, in, text), nil
}
