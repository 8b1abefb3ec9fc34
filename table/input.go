package table

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An input is a file, or standard input, and the sources in it.
type input struct {
	path    string
	content []byte // if not nil, the file itself, of which path is only the name
	labels  string // the path of a file with a label for each line, or ""
	sources []*Source

	files       []os.FileInfo
	live        bool  // it can be read only once, and may pause
	size, start int64 // in bytes; start is the size of the inputs before it
	consumed    atomic.Int64
	isOpen      bool

	mu      sync.Mutex
	closers []func()
}

func (in *input) name() string {
	if in.path == "-" && in.content == nil {
		return "standard input"
	}
	return in.path
}

func (in *input) onClose(f func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closers = append(in.closers, f)
}

func (in *input) release() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, f := range slices.Backward(in.closers) {
		f()
	}
	in.closers = nil
}

// close also drops the buffers that the sources hold.
func (in *input) close() {
	in.release()
	in.isOpen = false
	for _, s := range in.sources {
		s.next = nil
	}
}

// reopen reads the file from its start, with the handles held by holder.
func (in *input) reopen(ctx context.Context, o *Options, holder *input) ([]*Source, error) {
	again := &input{path: in.path, content: in.content, labels: in.labels}
	holder.onClose(again.release)
	holder.isOpen = true
	sources, err := again.open(ctx, o)
	if err != nil {
		return nil, err
	}
	same := func(now, before *Source) bool {
		n := len(now.Columns)
		return n <= len(before.Columns) && slices.Equal(now.Columns, before.Columns[:n])
	}
	if !slices.EqualFunc(sources, in.sources, same) {
		return nil, fmt.Errorf("%s changed while it was being read", in.path)
	}
	return sources, nil
}

// open tells the format from the first bytes and hands over to its reader.
func (in *input) open(ctx context.Context, o *Options) ([]*Source, error) {
	in.isOpen = true
	data, file, err := in.bytes(ctx, in.path, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name(), err)
	}
	head := start(data)
	switch isParquet := parquetStart(head); {
	case isParquet, bytes.HasPrefix(head, []byte("PK\x03\x04")):
		whole, err := in.randomAccess(data, file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.name(), err)
		}
		if isParquet {
			return readParquet(in, whole)
		}
		return readWorkbook(in, whole, o)
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return nil, fmt.Errorf("%s is an old .xls file, or has a password: save it as .xlsx without one", in.name())
	}
	s := &Source{Name: in.name(), format: o.Format, recovers: o.Reject != nil}
	text, err := s.decode(data, o.Encoding)
	if err != nil {
		return nil, err
	}
	extension, _ := splitExtension(in.path)
	head = start(text)
	if s.format.isJSON() || s.format == "" && (jsonStart().Match(head) || extension.isJSON()) {
		return []*Source{s}, readJSON(s, in, text, o)
	}
	lines := newLines(s, in, text)
	switch {
	case in.labels != "":
		err = readPaired(ctx, s, in, lines, o)
	case s.format == FastText || s.format == "" && lines.begins(fastTextStart()):
		err = readFastText(s, lines)
	case s.format == CoNLL || s.format == "" && lines.begins(conllStart()):
		err = readCoNLL(s, lines)
	case s.format == Lines:
		err = readLines(s, lines)
	case s.format.Binary():
		err = fmt.Errorf("%s is not a %s file", s.Name, s.format)
	default:
		err = readDelimited(s, lines, cmp.Or(s.format, extension), o)
	}
	return []*Source{s}, err
}

// pattern compiles on first use, which keeps the program's start short.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// parquetStart tells a Parquet file from a text that begins with its magic. One with
// no rows could pass for text, but pages and footers both open with Thrift's 0x15.
func parquetStart(head []byte) bool {
	rest, ok := bytes.CutPrefix(head, []byte(parquetMagic))
	return ok && (bytes.HasPrefix(rest, []byte{0x15}) || !utf8Text(head))
}

// start returns the first bytes, without waiting for more than a person has typed.
func start(r *bufio.Reader) []byte {
	_, _ = r.Peek(2) // an error comes again on the first read
	head, _ := r.Peek(min(r.Buffered(), 4096))
	return head
}

// bytes opens a path and undoes its compression. It also returns the file if
// that holds those same bytes and allows random access.
func (in *input) bytes(ctx context.Context, path string, o *Options) (*bufio.Reader, io.ReaderAt, error) {
	if in.content != nil {
		in.size = int64(len(in.content))
		return in.unpack(&counter{bytes.NewReader(in.content), &in.consumed})
	}
	stream := cmp.Or(o.Stdin, io.Reader(os.Stdin))
	if path != "-" {
		file, err := os.Open(path)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, nil, pathErr.Err
		}
		in.onClose(func() { file.Close() })
		stream = file
	}
	file, _ := stream.(*os.File)
	var info os.FileInfo
	if file != nil {
		var err error
		if info, err = file.Stat(); err != nil {
			return nil, nil, err
		}
		if info.IsDir() {
			return nil, nil, errors.New("this is a folder; name the files in it, as in FOLDER/*.csv")
		}
		in.files = append(in.files, info)
	}
	if path != "-" && info.Mode().IsRegular() {
		in.size += info.Size()
		return in.unpack(&counter{file, &in.consumed})
	}
	in.live = true
	return in.unpack(in.interruptible(ctx, stream))
}

func (in *input) unpack(stream io.Reader) (*bufio.Reader, io.ReaderAt, error) {
	data := bufio.NewReaderSize(&sticky{r: stream}, 32<<10)
	switch head := start(data); {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(data)
		if err != nil {
			return nil, nil, fmt.Errorf("damaged gzip file: %w", err)
		}
		return bufio.NewReaderSize(&sticky{r: unpacked}, 32<<10), nil, nil
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		// Reddit's archives use the largest window, 2 GB. With one goroutine the
		// decoder needs no Close.
		unpacked, err := zstd.NewReader(data, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(min(2<<30, in.maxUnpacked())))
		return bufio.NewReaderSize(&sticky{r: unpacked}, 32<<10), nil, err
	}
	file, _ := stream.(io.ReaderAt)
	return data, file, nil
}

// interruptible lets ctx or close end a read that waits on a terminal or a pipe.
func (in *input) interruptible(ctx context.Context, stream io.Reader) io.Reader {
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, stream)
		w.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	in.onClose(func() { stop(); r.Close() })
	return r
}

// sticky repeats its reader's first error, which bufio's Peek would use up.
type sticky struct {
	r   io.Reader
	err error
}

func (s *sticky) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

type counter struct {
	file interface {
		io.Reader
		io.ReaderAt
	}
	read *atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.file.Read(p)
	c.read.Add(int64(n))
	return n, err
}

func (c *counter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.file.ReadAt(p, offset)
	c.read.Add(int64(n))
	return n, err
}

// randomAccess serves the formats that keep their index at the end. Without a
// file, it copies the data to a temporary one.
func (in *input) randomAccess(data io.Reader, whole io.ReaderAt) (*io.SectionReader, error) {
	if whole != nil {
		return io.NewSectionReader(whole, 0, in.size), nil
	} else if in.content != nil {
		return nil, errors.New("this is a compressed workbook or Parquet file; unpack it first")
	}
	file, err := os.CreateTemp("", "sentiglot-")
	if err != nil {
		return nil, err
	}
	os.Remove(file.Name()) // now, where the system allows it, so that a killed run leaves nothing
	in.onClose(func() { file.Close(); os.Remove(file.Name()) })
	for size := int64(0); ; {
		n, err := io.CopyN(file, data, 16<<20)
		size += n
		if errors.Is(err, io.EOF) {
			return io.NewSectionReader(file, 0, size), nil
		}
		if err := cmp.Or(err, in.checkUnpacked(uint64(size), cmp.Or(in.size, size))); err != nil {
			return nil, err
		}
	}
}

func (in *input) maxUnpacked() uint64 {
	if in.content != nil {
		return maxUnpackedBytes
	}
	return maxUnpacked
}

func (in *input) checkUnpacked(unpacked uint64, packed int64) error {
	if unpacked > in.maxUnpacked() || unpacked > 64<<20 && unpacked/maxCompression > uint64(packed) {
		return fmt.Errorf("it unpacks to %d MB or more, past the limit of %d GB or %d times its size",
			unpacked>>20, in.maxUnpacked()>>30, maxCompression)
	}
	return nil
}

var pythonEncodings = map[string]string{
	"latin-1": "latin1", "utf-8-sig": "utf-8", "mac_roman": "macintosh", "cp874": "windows-874", "cp932": "shift_jis", "cp949": "euc-kr", "cp950": "big5",
}

// decode turns bytes into UTF-8. The readers check that it is valid, since
// they know the line.
func (s *Source) decode(data *bufio.Reader, name string) (*bufio.Reader, error) {
	decoder := transform.Transformer(transform.Nop)
	if name != "" {
		name = cmp.Or(pythonEncodings[strings.ToLower(name)], name)
		// The web's index has the names that people use, and IANA's the DOS code pages.
		e, err := htmlindex.Get(name)
		if err != nil {
			e, _ = ianaindex.IANA.Encoding(name)
		}
		if e == nil {
			return nil, fmt.Errorf("unknown encoding %q: try a name such as windows-1252, iso-8859-2, shift_jis or utf-16le", name)
		}
		if e != unicode.UTF8 {
			decoder, s.dialect.mark = e.NewDecoder(), true
			_, err := e.NewEncoder().String("\ufffd")
			s.codePage = err != nil
		}
	}
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(start(data), []byte(mark)) {
			s.dialect.mark, s.codePage = true, false
		}
	}
	text := data
	if s.dialect.mark {
		text = bufio.NewReader(transform.NewReader(data, unicode.BOMOverride(decoder)))
	}
	if !utf8Text(start(text)) {
		return nil, fmt.Errorf("%s is a binary file, not a table or text; if it is UTF-16, pass --encoding utf-16le", s.Name)
	}
	return text, nil
}

// utf8Text reports whether head could be text: a stray NUL or a wrong code
// page passes, and a picture or a program does not.
func utf8Text(head []byte) bool {
	controls := 0
	for _, b := range head {
		if b < '\t' || b > '\r' && b < ' ' && b != '\x1b' {
			controls++
		}
	}
	share := 3 // UTF-16 is about half control bytes, and compressed data a tenth
	if len(head)-len(bytes.ToValidUTF8(head, nil)) >= utf8.UTFMax {
		share = 32
	}
	return (controls < 4 || controls*share < len(head)) && !bytes.HasPrefix(head, []byte("%PDF-"))
}
