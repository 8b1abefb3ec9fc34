package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/internal/label"
	"github.com/sentiglot/sentiglot/internal/scoring"
	"github.com/sentiglot/sentiglot/table"
)

func init() { commands = append(commands, explainCommand) }

type explainFlags struct {
	answerFlags
	json bool
}

func explainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain [FILE...]",
		Short: "Show the words behind each sentiment",
		Long: `A word's contribution is how far the answer's probability falls when it is deleted.
A terminal gets each text in colour. A pipe gets predict's rows as JSON Lines, each
with its words, their contributions and their byte offsets in the text.`,
		Example: `  sentiglot explain --text "the food was cold, but what a view"
  sentiglot explain tickets.csv -o explained.jsonl`,
		RunE: func(cmd *cobra.Command, paths []string) error { return f.run(cmd.Context(), paths) },
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print a JSON object for each text, in a terminal too")
	return cmd
}

func (f *explainFlags) run(ctx context.Context, paths []string) error {
	return f.answer(ctx, paths, func(model *sentiglot.Model, in *scoring.Input) error {
		write := func(w io.Writer) error { return scoring.Explain(ctx, model, in, w, f.output, table.JSONLines) }
		switch {
		case f.output != "":
			return atomicfile.Write(f.output, write)
		case f.json || !f.onScreen():
			return write(stdout())
		}
		return scoring.EachExplanation(ctx, model, in, func(rows []table.Row, explanations []sentiglot.Explanation) error {
			var shown strings.Builder
			for i, e := range explanations {
				shown.WriteString(formatExplanation(in.Texts.Get(rows[i]), e))
			}
			_, err := os.Stdout.WriteString(shown.String())
			return err
		})
	})
}

// formatExplanation shows a text with its weightiest words in colour, and lists
// those. The only control codes in it are ours.
func formatExplanation(post string, e sentiglot.Explanation) string {
	const listed, longestGap = 5, 2000
	if e.Label == "" {
		return fmt.Sprintf("(%s)\n\n", oneLine(e.Note))
	}
	ranked := slices.SortedStableFunc(slices.Values(e.Words), func(a, b sentiglot.Word) int { return cmp.Compare(weight(b), weight(a)) })
	var out strings.Builder
	fmt.Fprintf(&out, "%s %.2f", colourOf(e.Label, e.Label).Sprint(oneLine(e.Label)), slices.Max(e.Probabilities))
	if e.Note != "" {
		fmt.Fprintf(&out, " (%s)", oneLine(e.Note))
	}
	out.WriteString("\n  ")
	between := func(s string) {
		if len(s) > longestGap { // passages that were not explained
			s = " […] "
		}
		out.WriteString(strings.Map(harmless, strings.NewReplacer("\r\n", "\n  ", "\n", "\n  ").Replace(s)))
	}
	at := 0
	for _, w := range e.Words {
		between(post[at:w.Start])
		var style text.Colors
		if weight(w) > weight(ranked[0])/5 {
			style = text.Colors{colourOf(w.Favours, e.Label)}
		}
		if weight(w) > weight(ranked[0])/2 {
			style = append(style, text.ReverseVideo)
		}
		out.WriteString(style.Sprint(strings.Map(harmless, w.Text)))
		at = w.End
	}
	between(post[at:])
	out.WriteString("\n")
	for _, w := range ranked[:min(len(ranked), listed)] {
		fmt.Fprintf(&out, "    %+.3f  %s\n", w.Contribution, colourOf(w.Favours, e.Label).Sprint(text.Snip(oneLine(w.Text), 60, "…")))
	}
	return out.String() + "\n"
}

func weight(w sentiglot.Word) float32 { return max(w.Contribution, -w.Contribution) }

// colourOf gives each polarity its colour. Of other classes, it tells the answer from the rest.
func colourOf(class, answer string) text.Color {
	switch polarity, _ := label.Polarity(class); {
	case polarity == label.Negative:
		return text.FgRed
	case polarity == label.Positive:
		return text.FgGreen
	case polarity == label.Neutral:
		return text.FgYellow
	case class == answer:
		return text.FgCyan
	}
	return text.FgMagenta
}
