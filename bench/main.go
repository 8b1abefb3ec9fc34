//go:build linux

// Command bench times sentiglot beside its peers, in one run, and prints the
// ratios. Run it from the project's root, on a machine with nothing else to do:
//
//	go run ./bench [-every N] [SECTION...]
//
// It needs ../shared, whose scripts run the peers, the hub, and GNU time.
package main

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	shared = "../shared/"
	miniLM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
	xlmR   = "FacebookAI/xlm-roberta-base"
	mBERT  = "google-bert/bert-base-multilingual-cased"
)

// A section is a set of timings. Each file adds its own.
type section struct {
	name string
	run  func()
}

var sections []section

// work is a folder for the program and its files.
var work string

var thin = flag.Int("every", 1, "time the transformers on every Nth text only, which suits a slow processor")

var onlyPeer = flag.String("peer", "", "race the transformers against the peer of this `name` alone")

func main() {
	flag.Parse()
	work = must(os.MkdirTemp("", "sentiglot-bench"))
	defer os.RemoveAll(work)
	run("go", "build", "-o", work, "./cmd/sentiglot")
	processor := regexp.MustCompile(`(?m)^(model name|cpu family).*`).FindAllString(string(must(os.ReadFile("/proc/cpuinfo"))), 2)
	fmt.Println(strings.Join(strings.Fields(strings.Join(processor, ", ")), " "))
	for _, s := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			s.run()
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func seconds(f func()) float64 {
	began := time.Now()
	f()
	return time.Since(began).Seconds()
}

// A timing is one run of a whole command.
type timing struct {
	seconds, peakMB float64
	lastLine        string
	output          []byte
}

func run(name string, args ...string) timing {
	// A command that this program started itself would inherit its peak memory.
	peak := filepath.Join(work, "peak")
	cmd, messages := exec.Command("time", append([]string{"-f", "%M", "-o", peak, name}, args...)...), new(strings.Builder)
	cmd.Stderr = messages
	began := time.Now()
	output, err := cmd.Output()
	seconds := time.Since(began).Seconds()
	if err != nil {
		log.Panicf("%v: %v\n%s", cmd, err, messages)
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return timing{seconds, must(strconv.ParseFloat(strings.TrimSpace(string(must(os.ReadFile(peak)))), 64)) / 1024, lines[len(lines)-1], output}
}

func ours(args ...string) timing   { return run(filepath.Join(work, "sentiglot"), args...) }
func python(args ...string) timing { return run(shared+"peers/python", args...) }

func number(object, key string) float64 {
	var fields map[string]any
	must(0, json.Unmarshal([]byte(object), &fields))
	return fields[key].(float64)
}

// report prints one comparison. A ratio above 1 is in our favour.
func report(what, unit string, our, their float64, peer string, ratio float64) {
	fmt.Printf("%-44s %9.1f against %9.1f %-10s %6.2fx  %s\n", what, our, their, unit, ratio, peer)
}

// rows returns the label<TAB>text lines of the corpora that match a pattern.
func rows(pattern string) (all []string) {
	for _, path := range must(filepath.Glob(shared + "data/sentiment/" + pattern + ".tsv.gz")) {
		f := must(os.Open(path))
		lines := bufio.NewScanner(must(gzip.NewReader(f)))
		for lines.Scan(); lines.Scan(); {
			all = append(all, lines.Text())
		}
		must(0, lines.Err())
		f.Close()
	}
	if all == nil {
		log.Panicf("no corpus %s in %s", pattern, shared)
	}
	return all
}

// texts returns each text once, since predict would reuse a repeat's result.
func texts(pattern string) (all []string) {
	seen := map[string]bool{}
	for _, row := range rows(pattern) {
		if _, text, _ := strings.Cut(row, "\t"); !seen[text] {
			seen[text], all = true, append(all, text)
		}
	}
	return all
}

func every(n int, lines []string) (some []string) {
	for i := 0; i < len(lines); i += n {
		some = append(some, lines[i])
	}
	return some
}

func write(name string, lines []string) string {
	path := filepath.Join(work, name)
	must(0, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return path
}
