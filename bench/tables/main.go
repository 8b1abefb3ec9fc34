//go:build linux

// Command tables times reading and writing alone, beside pandas. For each
// format both copy a generated file and add predict's columns, with no model.
//
//	go run ./bench/tables -python PYTHON [-rows N] [FORMAT...]
//
// PYTHON needs pandas, pyarrow and openpyxl.
package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sentiglot/sentiglot/table"
)

//go:embed peer.py
var peer string

func main() {
	python := flag.String("python", "python3", "the Python that has pandas")
	rows := flag.Int("rows", 1_000_000, "rows in each file")
	copyTo := flag.String("copy-to", "", "copy the named file here and exit; the benchmark runs itself this way")
	flag.Parse()
	var err error
	switch {
	case *copyTo != "":
		err = copyTable(flag.Arg(0), *copyTo, table.PredictionColumns([]string{"negative", "neutral", "positive"}))
	case flag.NArg() == 0:
		err = compare(*python, *rows, []string{"csv", "tsv", "csv.gz", "jsonl", "parquet", "xlsx"})
	default:
		err = compare(*python, *rows, flag.Args())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(python string, rows int, formats []string) error {
	dir, err := os.MkdirTemp("", "tables-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	posts := filepath.Join(dir, "posts.jsonl")
	if err := generate(posts, rows); err != nil {
		return err
	}
	fmt.Println("format     ours s  pandas s   ratio   ours MB  pandas MB")
	for _, format := range formats {
		in, out := filepath.Join(dir, "in."+format), filepath.Join(dir, "out."+format)
		if err := copyTable(posts, in, nil); err != nil {
			return err
		}
		ours, peers := exec.Command(os.Args[0], "-copy-to", out, in), exec.Command(python, "-c", peer, in, out)
		started := time.Now()
		if output, err := ours.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		ourTime := time.Since(started).Seconds()
		// pandas times itself, so that its imports do not count.
		peers.Stderr = os.Stderr
		output, err := peers.Output()
		peerTime, parseErr := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
		if err := errors.Join(err, parseErr); err != nil {
			return err
		}
		fmt.Printf("%-8s %8.2f %9.2f %6.1fx %9d %10d\n", format, ourTime, peerTime, peerTime/ourTime, peakMB(ours), peakMB(peers))
	}
	return nil
}

func peakMB(cmd *exec.Cmd) int {
	return int(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10)
}

// generate writes posts of about 110 bytes, many of which need quotes in CSV.
func generate(path string, rows int) error {
	words := strings.Fields(`the service was great, but slow qué día tan bonito \"wow\" #monday @user schön hvala лучший 最高 🎉 never again`)
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	rng, w := rand.New(rand.NewPCG(1, 1)), bufio.NewWriter(file)
	for i := range rows {
		fmt.Fprintf(w, `{"id":%d,"date":"2026-03-%02d","likes":%d,"text":"%d`, int64(1764e15)+int64(i), 1+i%28, rng.IntN(500), i)
		for range 8 + rng.IntN(20) {
			fmt.Fprint(w, " ", words[rng.IntN(len(words))])
		}
		fmt.Fprintln(w, `"}`)
	}
	return errors.Join(w.Flush(), file.Close())
}

func copyTable(from, to string, columns []table.Column) error {
	r, err := table.Open(context.Background(), []string{from}, table.Options{})
	if err != nil {
		return err
	}
	defer r.Close()
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := table.NewWriter(file, to, "", r, columns)
	if err != nil {
		return err
	}
	added := []table.Cell{{Text: "positive"}, {Kind: table.Number}, {Kind: table.Number}, {Kind: table.Number}, {}}
	for rng := rand.New(rand.NewPCG(2, 2)); ; {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return w.Close()
		} else if err != nil {
			return err
		}
		for i := 1; i < len(columns)-1; i++ {
			added[i].Text = strconv.FormatFloat(rng.Float64(), 'f', 6, 64)
		}
		if err := w.Write(row, added[:len(columns)]); err != nil {
			return err
		}
	}
}
