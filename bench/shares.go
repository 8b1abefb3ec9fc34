//go:build linux

package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sentiglot/sentiglot/table"
)

func init() { sections = append(sections, section{"shares", sharesSpeed}) }

// scoredPosts writes a million tweets with made-up scores, from 100,000 authors in 8 groups over a year.
func scoredPosts(name, layout string) string {
	path, tweets, rng := filepath.Join(work, name), texts("umsab/*.train"), rand.New(rand.NewPCG(1, 1))
	f := must(os.Create(path))
	defer f.Close()
	w := csv.NewWriter(f)
	must(0, w.Write([]string{"id", "date", "group", "author", "text", "gold", "sentiment", "p_negative", "p_neutral", "p_positive", "note"}))
	fraction := func(x float64) string { return strconv.FormatFloat(x, 'f', 6, 64) }
	for i := range 1_000_000 {
		a, b := rng.Float64()/2, rng.Float64()/2
		must(0, w.Write([]string{
			strconv.Itoa(i), time.Unix(1_700_000_000+rng.Int64N(365*86400), 0).UTC().Format(layout), fmt.Sprint("group ", rng.IntN(8)), fmt.Sprint("user", rng.IntN(100_000)),
			fmt.Sprint(tweets[i%len(tweets)], " ", i), polarities[rng.IntN(3)], "positive", fraction(a), fraction(b), fraction(1 - a - b), "",
		}))
	}
	w.Flush()
	return path
}

// readingTime is that of a loop that reads each row and does nothing with it.
func readingTime(path string) float64 {
	began := time.Now()
	r := must(table.Open(context.Background(), []string{path}, table.Options{}))
	defer r.Close()
	for {
		if _, err := r.Read(); errors.Is(err, io.EOF) {
			return time.Since(began).Seconds()
		} else if err != nil {
			must(0, err)
		}
	}
}

// sharesSpeed times the whole command against reading alone, at the best of three runs.
func sharesSpeed() {
	page, labels := filepath.Join(work, "page.html"), filepath.Join(work, "labels.csv")
	race := func(what, path string, args ...string) {
		best, reading := ours(append([]string{"shares", path, "-o", page}, args...)...), readingTime(path)
		for range 2 {
			best.seconds = min(best.seconds, ours(append([]string{"shares", path, "-o", page}, args...)...).seconds)
			reading = min(reading, readingTime(path))
		}
		fmt.Printf("%-52s %.2f s against %.2f s of reading: %.2f times as long, in %.0f MB\n", what, best.seconds, reading, best.seconds/reading, best.peakMB)
	}
	iso := scoredPosts("iso.csv", time.RFC3339)
	ours("pick", iso, "-n", "300", "--for", "validation", "-o", labels)
	race("overall", iso, "--author", "none")
	race("by group and week, with authors and labels", iso, "--by", "group", "--time", "date", "--labelled", labels)
	race("by group and day, Twitter's dates, another zone", scoredPosts("twitter.csv", time.RubyDate), "--by", "group", "--time", "date", "--every", "day", "--timezone", "Europe/Ljubljana")
}
