package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"

	"github.com/sentiglot/sentiglot/internal/encoder/laser"
	"github.com/sentiglot/sentiglot/internal/hub"
	"github.com/sentiglot/sentiglot/internal/weights"
)

// publishedLASER has, by our name for it, where its makers keep each version: a
// folder on their server and its files, the checkpoint first.
var publishedLASER = map[string]struct {
	folder string
	files  []string
}{
	"laser1": {"laser/models", []string{"bilstm.93langs.2018-12-26.pt", "93langs.fcodes", "93langs.fvocab"}},
	"laser2": {"nllb/laser", []string{"laser2.pt", "laser2.spm"}},
}

// laserWindow bounds the memory for one text; the network itself has no limit.
const laserWindow = 8192

// A laserEncoder is the Encoder in a LASER checkpoint.
type laserEncoder struct {
	*laser.Encoder
	file     *weights.File
	files    []string // of the tokenizer
	settings struct {
		Language string `json:"language"`
	}
}

var languageSuffix = regexp.MustCompile(`@[A-Za-z]{2,3}$`)

// cutLanguage splits a name such as laser1@de.
func cutLanguage(name string) (place, code string) {
	if _, err := os.Stat(name); err == nil {
		return name, ""
	}
	suffix := languageSuffix.FindString(name)
	return strings.TrimSuffix(name, suffix), strings.TrimPrefix(suffix, "@")
}

// openLASER takes laser1, laser2, a .pt file, or a folder with one and no
// config.json. Any of them may end in @ and the language of the texts.
func openLASER(ctx context.Context, m *Model, name string) (_ Encoder, err error) {
	place, code := cutLanguage(name)
	checkpoint, published := place, ""
	info, statErr := os.Stat(place)
	switch _, known := publishedLASER[strings.ToLower(place)]; {
	case statErr != nil && known:
		published = strings.ToLower(place)
		checkpoint, err = downloadLASER(ctx, published, m.options)
	case statErr == nil && info.IsDir():
		checkpoint, err = checkpointIn(place)
	}
	if err != nil || m.Standalone || !foreignFile(checkpoint) {
		return nil, err
	}
	e := new(laserEncoder)
	if e.file, err = weights.OpenTorch(checkpoint); err == nil {
		if err = e.open(m, code); err != nil {
			e.Close()
		}
	}
	if err != nil && published != "" && !m.options.Refresh {
		return nil, fmt.Errorf("%w\nif the download is damaged, fetch it again with: sentiglot model pull %s", err, published)
	} else if err != nil {
		return nil, err
	}
	m.source.Name = cmp.Or(published, m.source.Name)
	return e, nil
}

func downloadLASER(ctx context.Context, name string, o Options) (checkpoint string, _ error) {
	where, folder := publishedLASER[name], filepath.Join(o.Cache, name)
	if o.Cache == "" || os.MkdirAll(folder, 0o700) != nil {
		return "", errors.New("there is nowhere to download it to; set SENTIGLOT_CACHE to a folder that you can write to")
	}
	server := strings.TrimRight(cmp.Or(os.Getenv("SENTIGLOT_LASER_ENDPOINT"), "https://dl.fbaipublicfiles.com"), "/")
	for _, file := range where.files {
		if err := o.Hub.Download(ctx, server+"/"+where.folder+"/"+file, filepath.Join(folder, file), o.Refresh); err != nil {
			return "", fmt.Errorf("%w\nor name a folder that holds %s", err, strings.Join(where.files, ", "))
		}
	}
	return filepath.Join(folder, where.files[0]), nil
}

// DownloadedLASER returns the versions of LASER in a cache folder.
func DownloadedLASER(cache string) (entries []hub.Entry) {
	for _, name := range slices.Sorted(maps.Keys(publishedLASER)) {
		if info, err := os.Stat(filepath.Join(cache, name, publishedLASER[name].files[0])); err == nil {
			entries = append(entries, hub.Entry{Repo: name, Bytes: info.Size()})
		}
	}
	return entries
}

// checkpointIn returns a folder's .pt file, or "" if it has none or is for transformers.
func checkpointIn(folder string) (string, error) {
	entries, err := os.ReadDir(folder)
	var found []string
	for _, entry := range entries {
		if name := entry.Name(); name == "config.json" {
			return "", nil
		} else if foreignFile(name) && !strings.HasPrefix(name, ".") { // macOS leaves a ._ twin of each file
			found = append(found, name)
		}
	}
	switch len(found) {
	case 0:
		return "", err
	case 1:
		return filepath.Join(folder, found[0]), nil
	}
	return "", fmt.Errorf("%s holds several checkpoints (%s); name the file", folder, strings.Join(found, ", "))
}

func (e *laserEncoder) open(m *Model, code string) (err error) {
	if e.Encoder, err = laser.Load(e.file); err != nil {
		return err
	}
	if e.files, err = e.findTokenizer(); err != nil {
		return err
	}
	if err := m.pin(e.file.Name, append([]string{e.file.Name}, e.files...)...); err != nil || e.Version != 1 {
		return err
	}
	// A model keeps the language that it was trained with, unless told another.
	_ = json.Unmarshal(m.Settings, &e.settings) // a bare encoder has none
	code = cmp.Or(code, e.settings.Language, "en")
	base, err := language.ParseBase(code)
	if err != nil {
		return fmt.Errorf("%q is not the code of a language, as en and de are", code)
	}
	e.settings.Language = base.String()
	m.Settings, err = json.Marshal(e.settings)
	m.source.seen = map[string][]byte{"settings": m.Settings}
	return err
}

// findTokenizer returns the files beside the checkpoint that are named after
// it, as its makers do, or else those of the published one.
func (e *laserEncoder) findTokenizer() (paths []string, _ error) {
	folder, name := filepath.Split(e.file.Name)
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	published := publishedLASER[fmt.Sprint("laser", e.Version)].files[1:]
	if parts := strings.Split(stem, "."); e.Version == 1 && len(parts) == 3 && parts[0] == "bilstm" {
		stem, published = parts[1], []string{parts[1] + ".fcodes", parts[1] + ".fvocab"}
	}
	for _, usual := range published {
		choices := []string{filepath.Join(folder, stem+filepath.Ext(usual)), filepath.Join(folder, usual)}
		i := slices.IndexFunc(choices, func(path string) bool {
			_, err := os.Stat(path)
			return !errors.Is(err, fs.ErrNotExist)
		})
		if i < 0 {
			return nil, fmt.Errorf("LASER%d needs %s beside %s", e.Version, usual, e.file.Name)
		}
		paths = append(paths, choices[i])
	}
	return paths, nil
}

// Load implements Encoder. Opening has done all that it would.
func (*laserEncoder) Load(context.Context) error { return nil }

// Reader implements Encoder.
func (e *laserEncoder) Reader(context.Context) (_ *Reader, err error) {
	contents := make([][]byte, len(e.files))
	for i, path := range e.files {
		if contents[i], err = readSmall(path); err != nil {
			return nil, err
		}
	}
	r := &Reader{Suffix: []int32{e.End()}, Room: laserWindow - 1, Together: 12}
	if e.Version == 1 {
		r.Tokenize, err = e.First(contents[0], contents[1], e.settings.Language)
	} else if r.Tokenize, err = e.Second(contents[0]); err != nil {
		err = fmt.Errorf("%s: %w", e.files[0], err)
	}
	return r, err
}

func (e *laserEncoder) Close() error { return e.file.Close() }
