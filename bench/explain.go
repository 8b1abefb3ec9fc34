//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/tokenize"
)

func init() {
	sections = append(sections, section{"deletion", deletion}, section{"explain", explainSpeed})
}

// deletion compares deleting the three words that Explain ranks highest with
// deleting three at random. It times nothing.
func deletion() {
	const draws = 5
	ctx, random := context.Background(), rand.New(rand.NewPCG(1, 1))
	model := must(sentiglot.Open(ctx, "small"))
	defer model.Close()
	for _, corpus := range []struct {
		pattern     string
		n, shortest int
	}{{"umsab/*.test", 400, 6}, {"sentimix/en-hi.test", 100, 6}, {"nusax/*.test", 100, 6}, {"wccrs-hotels/pl.test", 30, 6}, {"kks/*", 20, 130}} {
		posts := slices.DeleteFunc(texts(corpus.pattern), func(text string) bool { return len(tokenize.Spans(text)) < corpus.shortest })
		random.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
		posts = posts[:corpus.n]
		var words, ranked, chance, chanceSize float64
		for i, e := range must(model.Explain(ctx, posts)) {
			slices.SortStableFunc(e.Words, func(a, b sentiglot.Word) int { return cmp.Compare(b.Contribution, a.Contribution) })
			shortened := []string{without(posts[i], e.Words[:3])}
			for range draws {
				random.Shuffle(len(e.Words), func(i, j int) { e.Words[i], e.Words[j] = e.Words[j], e.Words[i] })
				shortened = append(shortened, without(posts[i], e.Words[:3]))
			}
			words += float64(len(e.Words))
			for j, result := range must(model.Predict(ctx, shortened)) {
				if fall := e.Probability(e.Label) - result.Probability(e.Label); j == 0 {
					ranked += fall
				} else {
					chance, chanceSize = chance+fall/draws, chanceSize+max(fall, -fall)/draws
				}
			}
		}
		n := float64(len(posts))
		fmt.Printf("%-22s %3.0f texts of %3.0f words: the top three lower it by %.3f, a random three by %.3f, or %.3f if rises count as falls\n",
			corpus.pattern, n, words/n, ranked/n, chance/n, chanceSize/n)
	}
}

func without(text string, words []sentiglot.Word) string {
	for _, w := range slices.SortedFunc(slices.Values(words), func(a, b sentiglot.Word) int { return b.Start - a.Start }) {
		text = tokenize.Without(text, tokenize.Span{Start: w.Start, End: w.End})
	}
	return text
}

func explainSpeed() {
	tweets := every(35, texts("umsab/*.test"))
	file := write("some.txt", tweets)
	ours("model", "pull", "small")
	fmt.Printf("small, explain: %.1f tweets/s\n", float64(len(tweets))/ours("explain", file).seconds)
	fmt.Printf("small, explain: %.2f s for one tweet, start included\n", ours("explain", "--text", tweets[len(tweets)/3]).seconds)
	var book string
	for _, comment := range texts("kks/*")[:300] {
		book += comment + " "
	}
	file = write("book.txt", []string{book})
	fmt.Printf("small, one text of %d words: explain %.1f s, predict %.1f s\n",
		len(tokenize.Spans(book)), ours("explain", file).seconds, ours("predict", file).seconds)
}
