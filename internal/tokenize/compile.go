package tokenize

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"unicode/utf8"

	"github.com/sentiglot/sentiglot/internal/prepare"
)

// Compile reads a checkpoint's tokenizer and returns it as one block, free of
// pointers, for Load. It uses tokenizer.json, or else the older files in
// legacy.go. It calls read only for the files that it needs, and read must
// return fs.ErrNotExist for one that the checkpoint lacks.
func Compile(read func(name string) ([]byte, error)) ([]byte, error) {
	fillBasicPlane()
	s := new(spec)
	found, err := files(read).json("tokenizer.json", s)
	if err == nil && !found {
		s, err = files(read).legacySpec()
	}
	if err != nil {
		return nil, err
	}
	var c compiler
	if err := c.compile(s); err != nil {
		return nil, fmt.Errorf("tokenizer: %w", err)
	}
	return c.block.finish(&c.header)
}

// files reads a checkpoint. A missing file is not an error to its methods.
type files func(name string) ([]byte, error)

func (read files) text(name string) (data []byte, found bool, err error) {
	switch data, err = read(name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, false, nil
	case err == nil && !utf8.Valid(data):
		err = notText(name)
	}
	return data, err == nil, err
}

func (read files) json(name string, into any) (found bool, err error) {
	data, found, err := read.text(name)
	if !found {
		return false, err
	}
	err = parseJSON(name, data, into)
	return err == nil, err
}

func notText(name string) error { return fmt.Errorf("%s is corrupt: it is not UTF-8", name) }

func parseJSON(name string, data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is corrupt: %w", name, err)
	}
	return nil
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf(format+" is not supported", args...)
}

// valueOr returns an optional setting.
func valueOr[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

// A compiler turns a spec into a header and the tables that it points to.
type compiler struct {
	header
	block  blockWriter
	vocab  trie
	nextID int32            // for an added token that the vocabulary lacks
	added  map[string]int32 // ids by content
}

func (c *compiler) compile(s *spec) error {
	for _, stage := range s.Normalizer.flatten() {
		if err := c.addNormalizer(stage); err != nil {
			return err
		}
	}
	growth := 1.0
	for _, st := range c.Steps {
		if growth *= st.growth(); growth > mostGrowth {
			return unsupported("a normalizer that can make a text over %d times as long", mostGrowth)
		}
	}
	for _, stage := range s.PreTokenizer.flatten() {
		if err := c.addPreTokenizer(stage); err != nil {
			return err
		}
	}
	if err := c.setModel(&s.Model); err != nil {
		return err
	}
	if err := c.setAddedTokens(s.AddedTokens); err != nil {
		return err
	}
	if s.PostProcessor != nil {
		if err := c.addProcessor(s.PostProcessor); err != nil {
			return err
		}
	}
	for _, id := range slices.Concat(c.Prefix, c.Suffix) {
		if id < 0 || id >= maxValue {
			return fmt.Errorf("the post-processor adds the impossible id %d", id)
		}
		c.Size = max(c.Size, int(id)+1)
	}
	return nil
}

func (c *compiler) addNormalizer(s *stageSpec) error {
	add := func(when bool, steps ...step) {
		if when {
			c.Steps = append(c.Steps, steps...)
		}
	}
	switch s.Type {
	case "BertNormalizer":
		var first step
		if s.CleanText {
			first.Drop, first.Edit = isControl, isSpace
		}
		if s.Chinese {
			first.Edit |= isChinese
		}
		add(first.Edit != 0, first)
		add(valueOr(s.StripAccents, s.Lowercase), step{Op: opNFD}, step{Drop: isAccent})
		add(s.Lowercase, step{Edit: isUpper})
	case "Lowercase":
		add(true, step{Edit: isUpper})
	case "StripAccents":
		add(true, step{Drop: isMark})
	case "NFD", "NFC":
		add(true, step{Op: opNFD, Compose: s.Type == "NFC"})
	case "NFKD", "NFKC":
		add(true, step{Op: opNFKD, Compose: s.Type == "NFKC"})
	case "Strip":
		add(s.StripLeft, step{Op: opTrimLeft})
		add(s.StripRight, step{Op: opTrimRight})
	case "Replace":
		switch {
		case s.Pattern.String != "":
			add(true, step{Op: opReplace, Old: s.Pattern.String, New: s.Content})
		case s.Pattern.Regex == " {2,}":
			add(true, step{Op: opSqueeze, New: s.Content})
		case prepare.Pattern(s.Pattern.Regex) != nil: // as in a folder that we exported
			add(true, step{Op: opPattern, Old: s.Pattern.Regex, New: s.Content, pattern: prepare.Pattern(s.Pattern.Regex)})
		default:
			return unsupported("the normalizer Replace with the pattern %q", s.Pattern.Regex)
		}
	case "Precompiled":
		units, replacements, err := parseCharMap(s.CharMap)
		if err != nil {
			return err
		}
		add(true, step{
			Op: opCharMap, Units: put(&c.block, units), Replacements: put(&c.block, replacements),
			charMap: newCharMap(units, string(replacements)),
		})
	default:
		return unsupported("the normalizer %q", s.Type)
	}
	return nil
}

var divisions = map[string]division{
	"WhitespaceSplit": divideSpaces, "BertPreTokenizer": dividePunctuation, "Whitespace": divideWords,
}

func (c *compiler) addPreTokenizer(s *stageSpec) error {
	split := &c.Split
	divide, divides := divisions[s.Type]
	switch {
	case !divides && s.Type != "Metaspace" && s.Type != "ByteLevel":
		return unsupported("the pre-tokenizer %q", s.Type)
	case split.Metaspace != "" || split.ByteLevel || divides && split.Divide > divideSpaces:
		return unsupported("the pre-tokenizer %q at that place in a sequence", s.Type)
	case divides:
		split.Divide = divide
	case s.Type == "ByteLevel":
		split.ByteLevel, split.Prefix, split.Cut = true, valueOr(s.AddPrefixSpace, true), valueOr(s.UseRegex, true)
	case utf8.RuneCountInString(s.Replacement) != 1:
		return fmt.Errorf("the pre-tokenizer Metaspace needs one replacement character, not %q", s.Replacement)
	case s.PrependScheme != "" && s.PrependScheme != "always" && s.PrependScheme != "never":
		return unsupported("the pre-tokenizer Metaspace with prepend_scheme %q", s.PrependScheme)
	default:
		split.Metaspace, split.Cut = s.Replacement, valueOr(s.Split, true)
		split.Prefix = valueOr(s.AddPrefixSpace, true) && s.PrependScheme != "never"
	}
	return nil
}

// setAddedTokens numbers the tokens as the reference does, in order of
// appearance, whatever ids the file states.
func (c *compiler) setAddedTokens(specs []addedSpec) error {
	if len(specs) >= maxValue-int(c.nextID) {
		return errors.New("there are too many added tokens")
	}
	last := map[string]int{}
	c.added = map[string]int32{}
	for i, s := range specs {
		if _, seen := last[s.Content]; !seen && s.Content != "" {
			id := c.vocab.get(s.Content)
			if id < 0 {
				id = c.nextID
				c.nextID++
			}
			c.added[s.Content], c.Size = id, max(c.Size, int(id)+1)
		}
		last[s.Content] = i
	}
	set := func(normalized bool) addedHeader {
		var index []entry
		var tokens []addedToken
		for i, s := range specs {
			if s.Normalized != normalized || s.Content == "" || last[s.Content] != i {
				continue
			}
			key := s.Content
			if normalized {
				key = normalize(c.Steps, key, new(scratch))
			}
			index = append(index, entry{key, int32(len(tokens))})
			tokens = append(tokens, addedToken{id: c.added[s.Content], singleWord: s.SingleWord, trimLeft: s.LStrip, trimRight: s.RStrip})
		}
		t, _ := newTrie(index)
		return addedHeader{put(&c.block, t), put(&c.block, tokens)}
	}
	c.Raw, c.Normalized = set(false), set(true)
	return nil
}

// addProcessor puts a post-processor's tokens round the frame so far.
func (c *compiler) addProcessor(s *processorSpec) error {
	var sides [2][]int32
	switch s.Type {
	case "ByteLevel": // changes only offsets
	case "Sequence":
		for i := range s.Processors {
			if err := c.addProcessor(&s.Processors[i]); err != nil {
				return err
			}
		}
	case "BertProcessing", "RobertaProcessing":
		sides = [2][]int32{{s.CLS.resolve(c.added)}, {s.SEP.resolve(c.added)}}
	case "TemplateProcessing":
		side := 0
		for _, piece := range s.Single {
			switch text, token := piece.Sequence, piece.SpecialToken; {
			case text != nil && text.ID == "A" && text.TypeID == 0 && side == 0:
				side = 1
			case token != nil && token.TypeID == 0 && s.SpecialTokens[token.ID].IDs != nil:
				sides[side] = append(sides[side], s.SpecialTokens[token.ID].IDs...)
			default:
				return unsupported("a template that is not one text of type 0 among known special tokens")
			}
		}
		if side == 0 {
			return unsupported("a template without the text")
		}
	default:
		return unsupported("the post-processor %q", s.Type)
	}
	c.Prefix, c.Suffix = append(sides[0], c.Prefix...), append(c.Suffix, sides[1]...)
	return nil
}
