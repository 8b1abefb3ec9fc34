//go:build linux

package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func init() { sections = append(sections, section{"limits", tryLimits}) }

var onlyLimits = flag.String("limit", "", "in limits, try only those that match this `pattern`")

// A limit is one of docs/limits.md. The server's are left to its tests.
type limit struct {
	name string
	most int
	// command makes an input of size n, and returns the arguments that read it.
	command func(n int) string
	// refusal is part of the message for an input past the limit.
	refusal string
	// within is part of the message for one at the limit, if that only declares its size.
	within string
	// far is a size well past the limit, for where the work could come before the check.
	far int
}

// tooSlow stands for within, where an input at the limit is long work.
const tooSlow = "not tried"

// tryLimits runs the command at each limit and past it, with prlimit's caps on
// memory and processor time.
func tryLimits() {
	const capMB, capSeconds, refusalMB, refusalSeconds = 2048, 30, 1024, 10
	chosen, usage, misses := regexp.MustCompile(*onlyLimits), filepath.Join(work, "usage"), 0
	for _, l := range allLimits() {
		for _, n := range []int{l.most, l.most + 1, l.far} {
			if n == 0 || n == l.most && l.within == tooSlow || !chosen.MatchString(l.name) {
				continue
			}
			must(0, cmp.Or(os.RemoveAll(input("")), os.Mkdir(input(""), 0o700)))
			cmd := exec.Command("time", "-q", "-f", "%U %S %M", "-o", usage,
				"prlimit", fmt.Sprint("--data=", capMB<<20), fmt.Sprint("--cpu=", capSeconds), "--core=0", "../sentiglot")
			var messages strings.Builder
			cmd.Args, cmd.Dir, cmd.Stderr = append(cmd.Args, strings.Fields(l.command(n))...), input(""), &messages
			cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "SENTIGLOT_CACHE="+input("cache"), "GOMAXPROCS=2")
			if piped, err := os.ReadFile(input("stdin")); err == nil {
				cmd.Stdin = bytes.NewReader(piped)
			}
			err := cmd.Run()
			var user, system, peakKB float64
			must(fmt.Sscan(string(must(os.ReadFile(usage))), &user, &system, &peakKB))

			_, message, _ := strings.Cut(messages.String(), "sentiglot: ")
			refused := func(part string) bool { return err != nil && part != "" && strings.Contains(message, part) }
			verdict := "MISS"
			switch {
			case n == l.most && (err == nil || refused(l.within)):
				verdict = "taken"
			case n > l.most && refused(l.refusal) && peakKB <= refusalMB<<10 && user+system <= refusalSeconds:
				verdict = "refused"
			default:
				misses, message = misses+1, cmp.Or(message, fmt.Sprint(err, ": ", &messages))
			}
			message = strings.Join(strings.Fields(strings.ReplaceAll(message, input("")+"/", "")), " ")
			fmt.Printf("%-36s %10d  %-7s %5.2f s %5.0f MB  %.140s\n", l.name, n, verdict, user+system, peakKB/1024, message)
		}
	}
	if misses > 0 {
		log.Panicf("%d misses", misses)
	}
}

func allLimits() []limit {
	const mb, predict, train = 1 << 20, "predict -m tiny --text-column text ", "train -o out.model "
	repeat := strings.Repeat
	posts := func() {
		put("en.csv", "text,label\n", numbered(60, "good day %d,positive\nbad day %[1]d,negative\n"))
	}
	flagged := func(command string) func(int) string {
		return func(n int) string { posts(); return fmt.Sprint(command, " ", n) }
	}
	pickled := func(pickle string) string {
		command := toyWith("pytorch_model.bin", "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.", pickle) // 3 instructions, 15 bytes
		must(0, os.Remove(input("toy/model.safetensors")))
		return command
	}
	neighbors := func(file string) string { return "vectors neighbors " + file + " a" }
	dictionary := func(file string) string {
		return "vectors eval a.vec " + put("a.vec", "a 1 0\nb 0 1\n") + " --dictionary " + file
	}
	const plan = "[[system]]\nrecipe = 'ngram'\n[[table]]\nprotocol = 'target-only'\nrows = ['en']\n"
	dryRun := func(parts ...string) string {
		posts()
		return "experiment --dry-run --data . " + put(".plan.toml", parts...)
	}
	return []limit{
		{"bytes in a row", 32 * mb, func(n int) string {
			return predict + put("a.csv", "text,more\na,", repeat("x", n-3), "\n")
		}, "limit of 32 MB", "", 0},
		{"bytes in a row, compressed", 32 * mb, func(n int) string { return predict + put("a.txt.gz", deflated("x", n)) }, "limit of 32 MB", tooSlow, 8 << 30},
		{"columns in CSV", 16384, func(n int) string {
			return predict + put("a.csv", "text", numbered(n-1, ",c%d"), "\na", repeat(",1", n-1), "\n")
		}, "16384", "", 2_000_000},
		{"keys in JSON", 16384, func(n int) string {
			return predict + put("a.jsonl", `{"text":"a"`, numbered(n-1, `,"c%d":1`), "}\n")
		}, "16384", "", 2_000_000},
		{"columns in Parquet", 16384, func(n int) string { return predict + parquetOf(n, 1, 0, 0) }, "16384", "", 500_000},
		{"nesting in JSON", 100, func(n int) string {
			return predict + put("a.jsonl", `{"text":"a","more":`, repeat("[", n-1), repeat("]", n-1), "}\n")
		}, "limit of 100", "", 10_000_000},
		{"nesting in Parquet", 100, func(n int) string { return predict + parquetOf(2, n, 0, 0) }, "limit of 100", "", 100_000},
		{"xlsx unpacked", 8 << 30, func(n int) string { return predict + workbookOf(2, n, 48*mb) }, "limit of 8 GB", "", 0},
		{"xlsx unpacked, from a small file", 64 * mb, func(n int) string { return predict + workbookOf(2, n, 0) }, "200 times", "", 0},
		{"Parquet unpacked", 8 << 30, func(n int) string { return predict + parquetOf(1, 1, n, 48*mb) }, "limit of 8 GB", "", 0},
		{"Parquet unpacked, from a small file", 64 * mb, func(n int) string { return predict + parquetOf(1, 1, n, 0) }, "200 times", "", 0},
		{"rows in a sheet", 1 << 20, func(n int) string { return predict + workbookOf(n, mb, 0) }, "more rows than a sheet", "", 0},
		{"MB in zstd's window", 2048, func(n int) string { // the next size that a frame can state, and one line
			return predict + put("a.txt.zst", "\x28\xb5\x2f\xfd\x00", string([]byte{byte(21<<3 + n - 2048)}), "\x11\x00\x00a\n")
		}, "window", tooSlow, 0},
		{"characters in an xlsx cell", 32767, func(n int) string { return predict + "-o out.xlsx " + put("a.txt", repeat("x", n)) }, "32767", "", 0},
		{"labels in a file", 256, func(n int) string {
			return "eval " + put("a.csv", "label,predicted\n", numbered(n, "c%d,c%[1]d\n"))
		}, "256 different", "", 0},
		{"labels in a training", 1000, func(n int) (command string) {
			for first := 0; first < n; first += 250 {
				command += " " + put(fmt.Sprint(first, ".csv"), "text,label\n", numbered(min(250, n-first), fmt.Sprintf("text %%d of %d,c%%[1]d-%[1]d\n", first)))
			}
			return train + "--recipe ngram" + command
		}, "limit of 1000", tooSlow, 0},
		{"row of a new key in a pipe", 1000, func(n int) string {
			put("stdin", repeat(`{"text":"a"}`+"\n", n-1), `{"text":"a","late":1}`)
			return predict + "-o out.csv"
		}, "first appears", "", 0},

		{"bytes in a tokenizer", 512 * mb, func(n int) string {
			defer stretch("toy/tokenizer.json", n)
			return toyWith("tokenizer.json")
		}, "limit of 512 MB", "tokenizer.json", 0},
		{"tokens in vocab.txt", 1<<23 - 2, func(n int) string { return toyWith("vocab.txt", repeat("\n", n)) }, "8388606", tooSlow, 100_000_000},
		{"tokens in tokenizer.json", 1<<23 - 2, func(n int) string {
			return toyWith("tokenizer.json", `{"model":{"type":"WordPiece","vocab":{`, repeat(`"":0,`, n-1), `"a":1}}}`)
		}, "8388606", tooSlow, 30_000_000},
		{"layers", 1000, func(n int) string {
			command := toyWith("")
			put("toy/config.json", regexp.MustCompile(`"num_hidden_layers": *\d+`).
				ReplaceAllString(string(must(os.ReadFile(input("toy/config.json")))), fmt.Sprint(`"num_hidden_layers":`, n)))
			return command
		}, "1000 layers", "layer.", 0},
		{"labels of a checkpoint", 1 << 16, func(n int) string {
			command := toyWith("")
			put("toy/config.json", fmt.Sprintf(`{"num_labels":%d,`, n), string(must(os.ReadFile(input("toy/config.json"))))[1:])
			return command
		}, "65536 labels", tooSlow, 2_000_000_000},
		{"growth in a normalizer", 10_000, func(n int) string {
			return toyWith("tokenizer.json", `{"model":{"type":"WordPiece","unk_token":"a","vocab":{"a":0}},`,
				`"normalizer":{"type":"Replace","pattern":{"String":"a"},"content":"`, repeat("a", n), `"}}`)
		}, "times as long", "no special token", 0},
		{"bytes in a safetensors header", 100_000_000, func(n int) string {
			defer stretch("toy/model.safetensors", 8+n)
			return toyWith("model.safetensors", string(binary.LittleEndian.AppendUint64(nil, uint64(n))), "{")
		}, "limit of 100000000", "not JSON", 0},
		{"bytes in a pickle", 64 * mb, func(n int) string {
			defer stretch("toy/pytorch_model.bin", n)
			return pickled("X" + string(binary.LittleEndian.AppendUint32(nil, uint32(n-20))))
		}, "67108864 bytes", "cut off", 4 << 30},
		{"instructions in a pickle", 4_000_000, func(n int) string { return pickled(repeat("}", n-12) + ".N.N.N\x80\x02\x80\x02.") }, "4000000 instructions", "malformed", 0},
		{"nesting in a pickle", 64, func(n int) string { return pickled(repeat("(", n)) }, "64 deep", "cut off", 0},

		{"train --rank", 1024, func(n int) string {
			toyWith("")
			return flagged(train + "en.csv -m toy --recipe lora --epochs 1 --lr 1e-5 --rank")(n)
		}, "1024", "calls every text", 0},
		{"train --hidden", 1024, flagged(train + "en.csv --recipe ngram --hidden"), "1024", "", 0},
		{"train --buckets, of 4 bytes", 64 * mb, flagged(train + "en.csv --recipe ngram --buckets"), "67108864", tooSlow, 0},
		{"train --epochs", 1_000_000, flagged(train + "en.csv --recipe ngram --epochs"), "1000000", tooSlow, 0},
		{"train --threads", 1024, flagged(train + "en.csv --recipe ngram --threads"), "1024", "", 0},

		{"dimensions", 65536, func(n int) string {
			return neighbors(put("a.vec", fmt.Sprintln(2, n), "a", repeat(" 1", n), "\nb", repeat(" 2", n)))
		}, "65536", "", 0},
		{"dimensions to align", 4096, func(n int) string { return "vectors align -o out a.vec " + put("a.vec", "a", repeat(" 1", n)) }, "4096", tooSlow, 0},
		{"bytes in a line of vectors", 2 * mb, func(n int) string { return neighbors(put("a.vec", "a 1 2\n", repeat("b", n-5), " 2 1\n")) }, "2 MB", "", 0},
		{"vectors unpacked", 6 << 30, func(n int) string { // 4 GiB, and 200 times the 10 MB that it packs to
			var header bytes.Buffer
			must(0, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: ".skipped", Size: int64(n)}))
			return neighbors(put("a.tgz", deflated(header.String(), header.Len()), deflated("\x00", n)))
		}, "200 times", tooSlow, 0},
		{"bytes in a dictionary", 256 * mb, func(n int) string { return dictionary(put("d.gz", deflated("x", n))) }, "256 MB", tooSlow, 8 << 30},
		{"lines in a dictionary", 4_000_000, func(n int) string { return dictionary(put("d.gz", deflated("a b\n", 4*n))) }, "4000000 lines", "", 60_000_000},
		{"vectors train --dim", 4096, flagged("vectors train en.csv -o out.vec --buckets 100 --dim"), "4096", "", 0},
		{"vectors train --buckets", 100_000_000, flagged("vectors train en.csv -o out.vec --buckets"), "100000000", "", 0},
		{"vectors train --epochs", 1_000_000, flagged("vectors train en.csv -o out.vec --epochs"), "1000000", tooSlow, 0},
		{"vectors train --window", 500, flagged("vectors train en.csv -o out.vec --buckets 100 --window"), "500", "", 0},
		{"vectors train --negatives", 1000, flagged("vectors train en.csv -o out.vec --buckets 100 --negatives"), "1000", "", 0},
		{"vectors train --maxn", 256, flagged("vectors train en.csv -o out.vec --buckets 100 --maxn"), "256", "", 0},
		{"vectors train --pieces", 10_000_000, flagged("vectors train en.csv -o out.vec --method bpe-glove --pieces"), "10000000", "", 0},
		{"vectors train --threads", 4096, flagged("vectors train en.csv -o out.vec --buckets 100 --threads"), "4096", "", 0},
		{"vectors align --hidden", 16384, flagged("vectors align a.vec b.vec -o out --method muse-unsupervised --hidden"), "16384", "no such file", 0},

		{"groups in eval", 10_000, func(n int) string {
			return "eval --by id " + put("a.csv", "id,label,predicted\n", numbered(n, "%d,positive,positive\n"))
		}, "10000", "", 0},
		{"groups in shares", 100_000, func(n int) string {
			return "shares -m tiny --by id " + put("a.csv", "id,text\n", numbered(n, "%d,good\n"))
		}, "100000", "", 0},
		{"groups by periods", 500_000, func(n int) string {
			lines := []string{"id,date,text\n"}
			for day := 0; day*50_000 < n; day++ {
				lines = append(lines, numbered(min(50_000, n-day*50_000), fmt.Sprintf("%%d,2026-01-%02d,good\n", 1+day)))
			}
			return "shares -m tiny --by id --time date --every day " + put("a.csv", lines...)
		}, "500000", "", 0},
		{"bytes in a plan", mb, func(n int) string { return dryRun(plan, repeat("#", n-len(plan))) }, "1048576", "", 0},
		{"runs in a plan", 50_000, func(n int) string { return dryRun("seeds = [", numbered(n, "%d,"), "]\n", plan) }, "50000", tooSlow, 0},
		{"files under --data", 100_000, func(n int) string {
			for i := range n - 1 {
				put(fmt.Sprint(i))
			}
			return dryRun(plan)
		}, "100000", tooSlow, 0},
	}
}

// input returns a path in the folder where a limit is tried.
func input(name string) string { return filepath.Join(work, "limit", name) }

func put(name string, parts ...string) string {
	must(0, os.WriteFile(input(name), []byte(strings.Join(parts, "")), 0o600))
	return name
}

// stretch gives a file a size, with a hole that takes no room.
func stretch(name string, size int) { must(0, os.Truncate(input(name), int64(size))) }

func numbered(n int, layout string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, layout, i)
	}
	return b.String()
}

// deflated returns a gzip file of size bytes of a repeated unit. It packs only one stretch, and repeats that.
func deflated(unit string, size int) string {
	member := func(size int) string {
		var b strings.Builder
		w := gzip.NewWriter(&b)
		must(io.WriteString(w, strings.Repeat(unit, size/len(unit))))
		must(0, w.Close())
		return b.String()
	}
	const each = 4 << 20
	return strings.Repeat(member(each), size/each) + member(size%each)
}

// toyWith writes a small checkpoint with one file replaced, and returns a command that opens it.
func toyWith(name string, parts ...string) string {
	ours("model", "export", "testdata/format1/finetune.model", "--format", "hf", "-o", input("toy"))
	if name != "" {
		put("toy/"+name, parts...)
	}
	return "predict -t good -m toy"
}

// workbookOf writes a workbook with a text in the given row. A part that is
// never read takes up padding bytes, and declares that all unpacks to size.
func workbookOf(row, size, padding int) string {
	var file strings.Builder
	w := zip.NewWriter(&file)
	const cell = `<row r="%d"><c t="inlineStr"><is><t>text</t></is></c></row>`
	for name, content := range map[string]string{
		"xl/workbook.xml":            `<workbook><sheets><sheet name="a" id="1"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="1" Type="worksheet" Target="a.xml"/></Relationships>`,
		"xl/a.xml":                   fmt.Sprintf("<worksheet><sheetData>"+cell+cell+"</sheetData></worksheet>", 1, row),
	} {
		size -= must(io.WriteString(must(w.Create(name)), content))
	}
	unread := &zip.FileHeader{Name: "unread", Method: zip.Deflate, CompressedSize64: uint64(padding), UncompressedSize64: uint64(size)}
	must(must(w.CreateRaw(unread)).Write(make([]byte, padding)))
	must(0, w.Close())
	return put("a.xlsx", file.String())
}

// parquetOf writes a Parquet file whose footer declares its columns and the
// depth of the last, or else one row of the given size.
func parquetOf(columns, depth, size, padding int) string {
	type post struct {
		Text string `parquet:"text"`
	}
	var b bytes.Buffer
	must(0, parquet.Write(&b, []post{{"good"}}))
	meta := must(parquet.OpenFile(bytes.NewReader(b.Bytes()), int64(b.Len()))).Metadata()
	if meta.RowGroups[0].Columns[0].MetaData.TotalUncompressedSize = int64(size); size == 0 {
		root, leaf := meta.Schema[0], meta.Schema[1]
		group := format.SchemaElement{Name: "group", RepetitionType: leaf.RepetitionType, NumChildren: root.NumChildren}
		meta.Schema[0].NumChildren.V, meta.RowGroups, meta.NumRows = int32(columns), nil, 0
		for i := range columns - 1 {
			leaf.Name = fmt.Sprint("c", i)
			meta.Schema = append(meta.Schema, leaf)
		}
		meta.Schema = slices.Insert(meta.Schema, columns, slices.Repeat([]format.SchemaElement{group}, depth-1)...)
	}
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), meta))
	return put("a.parquet", b.String(), strings.Repeat("\x00", padding), string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))), "PAR1")
}
