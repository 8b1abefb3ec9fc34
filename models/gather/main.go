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
	used, barred := corpora(), bar()
	var gold, again, dev []row
	var credits, laterCredits []string
	for _, c := range used {
		line := fmt.Sprintf("%s: %s. Licence: %s.", c.name, c.authors, c.licence)
		switch {
		case c.name == "written":
			gold, credits = append(gold, barred.drop(written("written.txt", *share))...), append(credits, line)
		case c.rows == 0:
			laterCredits = append(laterCredits, line)
		default:
			all := read("sentiment/" + c.files)
			allowed := barred.filter(all)
			taken := balanced(allowed, int(float64(c.rows)**share))
			log.Printf("%s: %d rows, of which %d are barred or repeated and %d are taken", c.name, len(all), len(all)-len(allowed), len(taken))
			gold, credits = append(gold, slices.Repeat(taken, c.passes)...), append(credits, line)
			if slices.Contains(retold, c.name) {
				again = append(again, unlabelled(taken)...)
			}
		}
	}
	uses := func(name string) bool {
		return slices.ContainsFunc(used, func(c corpus) bool { return c.name == name })
	}
	for _, s := range choosing {
		if uses(s.corpus) {
			dev = append(dev, balanced(read(s.files), s.rows)...)
		}
	}
	barred.check(gold)
	write("gold.csv", gold)
	write("dev.csv", dev)
	credit("gold.txt", credits)

	// A short last stage of base has the facts among some of the rows again.
	var facts []row
	if uses("written") {
		facts = barred.drop(written("facts.txt", *share))
	}
	write("facts.csv", facts)
	write("again.csv", some(gold, 6000))
	write("some-dev.csv", balanced(dev, 900))

	posts, learned := again, startsOf(gold)
	for _, s := range pool {
		if uses(s.corpus) {
			posts = append(posts, balanced(learned.drop(barred.filter(s.texts())), int(float64(s.rows)**share))...)
		}
	}
	parts := words(slices.Concat(gold, posts))
	if uses("umsab") { // These three have the least text.
		parts = append(parts, fragments(barred.filter(read("sentiment/umsab/[afi][rt].train.*")))...)
	}
	for name, rows := range map[string][]row{"posts.csv": posts, "parts.csv": barred.filter(parts)} {
		barred.check(rows)
		write(name, rows)
	}
	credit("all.txt", append(credits, laterCredits...))
}

func credit(name string, lines []string) {
	must(0, os.WriteFile(filepath.Join(*out, name), []byte(strings.Join(lines, "\n")), 0o666))
}
