// Command gather writes the rows that the ready models learn from and are chosen
// on. See ../make.sh.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	data    = flag.String("data", "../shared/data", "the `folder` that holds sentiment/, corpora/ and parallel/")
	out     = flag.String("o", ".", "the `folder` to write to")
	without = flag.String("without", "", "the `corpora` to leave out, with commas between")
	share   = flag.Float64("share", 1, "take this `share` of each corpus's rows, for a trial")
)

// choosing is the rows on which states and temperatures are chosen.
var choosing = []source{
	{"parlasent", "sentiment/parlasent/*.dev.*", 150},
	{"sentimix", "sentiment/sentimix/en-hi.dev.*", 300},
	{"umsab", "sentiment/umsab/[^h]*.dev.*", 2268}, // The labels of hi.dev do not belong to its texts.
	{"wccrs-hotels", "sentiment/wccrs-hotels/pl.dev.*", 150},
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	used, left := corpora()
	barred := bar(left)
	uses := func(name string) bool {
		return slices.ContainsFunc(used, func(c corpus) bool { return c.name == name })
	}
	var dev []row
	for _, s := range choosing {
		if uses(s.corpus) {
			dev = append(dev, balanced(read(s.files), s.rows)...)
		}
	}
	write("dev.csv", dev)
	write("some-dev.csv", balanced(dev, 900))
	credit("gold.txt", used, true)
	credit("pool.txt", used, false)

	sets := map[string][]row{"facts": nil, "written": nil}
	add := func(name string, rows []row) { sets[name] = append(sets[name], rows...) }
	for _, c := range used {
		switch {
		case c.name == "written":
			patterns, facts, sentences := barred.drop(patterned("patterns.txt")), barred.drop(patterned("facts.txt")), barred.filter(written())
			add("gold", patterns)
			add("facts", facts)
			add("written", sentences)
			add("more", slices.Concat(patterns, facts, sentences))
		case c.labelled():
			all := read("sentiment/" + c.files)
			allowed := barred.filter(all)
			log.Printf("%s: %d rows, of which %d are barred or repeated", c.name, len(all), len(all)-len(allowed))
			taken := balanced(allowed, scaled(c.first.rows))
			add("gold", slices.Repeat(taken, c.first.passes))
			slices.Reverse(allowed) // for another draw
			add("more", slices.Repeat(balanced(allowed, scaled(c.later.rows)), c.later.passes))
			if slices.Contains(retold, c.name) {
				add("posts", unlabelled(taken))
				add("few-posts", taken)
				add("later-posts", taken)
			}
		}
	}

	add("again", some(sets["gold"], 6000))

	learned := startsOf(sets["gold"])
	for _, s := range pool {
		if uses(s.corpus) {
			texts, n := learned.drop(barred.filter(s.texts())), scaled(s.rows)
			drawn := some(texts, 2*n)
			n = min(n, len(drawn))
			add("posts", drawn[:n])
			add("few-posts", drawn[:n/3])
			add("later-posts", drawn[n:])
		}
	}
	parts := words(slices.Concat(sets["gold"], sets["posts"]))
	if uses("umsab") { // These languages have the least text.
		parts = append(parts, fragments(barred.filter(read("sentiment/umsab/[afi][rt].train.*")))...)
		for language := range strings.FieldsSeq("ar fr hi it") {
			add("later-posts", barred.drop(spliced(barred.filter(read("sentiment/umsab/"+language+".train.*")))))
		}
	}
	add("parts", barred.filter(parts))
	for name, rows := range sets {
		barred.check(rows)
		write(name+".csv", rows)
	}
}

// credit writes who made the corpora that have labels, or else the others.
func credit(name string, used []corpus, labelled bool) {
	var lines []string
	for _, c := range used {
		if c.labelled() == labelled {
			lines = append(lines, fmt.Sprintf("%s: %s. Licence: %s.", c.name, c.authors, c.licence))
		}
	}
	must(0, os.WriteFile(filepath.Join(*out, name), []byte(strings.Join(lines, "\n")), 0o666))
}
