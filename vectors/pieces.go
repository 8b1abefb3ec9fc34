package vectors

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentiglot/sentiglot/internal/tokenize"
	"github.com/sentiglot/sentiglot/internal/wordvec"
)

// modelEnding ends the name of a SentencePiece model.
const modelEnding = ".model"

// publishedModel returns the model that goes with vectors named as BPEmb names
// them, such as en.wiki.bpe.vs1000.d25.w2v.bin.tar.gz, or else "".
func publishedModel(path string) string {
	if !strings.Contains(path, ".bpe.") { // which spares other files the compiling
		return ""
	}
	if m := regexp.MustCompile(`^(.*\.bpe\.(?:vs|op)\d+)\.d\d+\.w2v\.(?:bin|txt)(?:\.tar)?(?:\.gz)?$`).FindStringSubmatch(path); m != nil {
		return m[1] + modelEnding
	}
	return ""
}

// vectorsOfModel returns the vectors that go with a SentencePiece model, and
// any other path as it is.
func vectorsOfModel(path string) (string, error) {
	own, isModel := strings.CutSuffix(path, modelEnding)
	if !isModel {
		return path, nil
	}
	if _, err := os.Stat(own); err == nil && CheckName(own) == nil {
		return own, nil
	}
	if !strings.Contains(filepath.Base(path), ".bpe.") {
		return path, nil
	}
	dir, name := filepath.Split(path)
	entries, err := os.ReadDir(filepath.Clean(dir))
	if err != nil {
		return "", err
	}
	var found []string
	sizes := map[string]bool{} // an archive may lie beside its contents
	for _, entry := range entries {
		if publishedModel(entry.Name()) == name {
			size, _, _ := strings.Cut(entry.Name(), ".w2v.")
			found, sizes[size] = append(found, entry.Name()), true
		}
	}
	switch len(sizes) {
	case 0:
		return "", fmt.Errorf("%s is only a tokenizer; put its vectors, such as %s.d300.w2v.bin.tar.gz, beside it", path, filepath.Base(own))
	case 1:
		return dir + found[0], nil
	}
	return "", fmt.Errorf("%s has vectors of several sizes; name one of %s", path, strings.Join(found, ", "))
}

// findPieces gives a space its tokenizer, if its words are pieces.
func (s *Space) findPieces(path string) error {
	published := publishedModel(path)
	if published == "" && !s.looksLikePieces() {
		return nil
	}
	name := path + modelEnding
	model, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) && published != "" {
		name = published
		if model, err = os.ReadFile(name); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s needs its tokenizer, %s, in the same folder", path, filepath.Base(name))
		}
	}
	if errors.Is(err, fs.ErrNotExist) { // as after aligning. The order of the rows is that of the merges.
		name, model, err = path, wordvec.PieceModel(s.words), nil
	} else {
		s.files = append(s.files, name)
	}
	if err == nil {
		err = s.setPieces(model)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for i, word := range s.words {
		if i >= s.pieces.Size() || s.pieces.Piece(int32(i)) != word {
			return fmt.Errorf("%s is not the tokenizer of %s: they differ at piece %d, %q", name, path, i, word)
		}
	}
	return nil
}

func (s *Space) looksLikePieces() bool {
	n := len(wordvec.Reserved)
	return s.Len() > n && slices.Equal(s.words[:n], wordvec.Reserved) && slices.ContainsFunc(s.words, func(w string) bool { return strings.HasPrefix(w, "▁") })
}

func (s *Space) setPieces(model []byte) (err error) {
	s.pieceModel = model
	s.pieces, err = tokenize.ReadSentencePiece(model)
	return err
}
