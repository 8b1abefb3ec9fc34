package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/annotation"
	"github.com/sentiglot/sentiglot/internal/atomicfile"
	"github.com/sentiglot/sentiglot/metrics"
)

func init() { commands = append(commands, agreementCommand) }

func agreementCommand() *cobra.Command {
	var files fileFlags
	var options annotation.Options
	var output string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "agreement FILE...",
		Short: "Measure how well annotators agree, and merge their labels",
		Long: `Measures the agreement of annotators with themselves and with each other. The file
has one row for each annotation, or one column for each annotator.`,
		Example: "  sentiglot agreement annotations.csv -o merged.csv",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if output == "-" {
				return usagef("the report goes to standard output, so name a file with -o")
			}
			r, err := files.open(cmd.Context(), paths, output, append([]string{options.IDColumn, options.AnnotatorColumn}, options.Annotators...)...)
			if err != nil {
				return err
			}
			defer r.Close()
			options.Options = files.Options
			set, err := annotation.Read(r, options)
			if err != nil {
				return err
			}
			if output != "" {
				if err := atomicfile.Write(output, func(w io.Writer) error { return set.WriteMerged(cmd.Context(), w, output, r) }); err != nil {
					return err
				}
			}
			report := set.Report()
			if report.Annotations == report.Items {
				notef("no item has two labels, so there is nothing to compare; if the items are told apart wrongly, pass --id-column")
			}
			if asJSON {
				return printJSON(report)
			}
			_, err = io.WriteString(stdout(), formatAgreement(report))
			return err
		},
	}
	files.registerLabelled(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.IDColumn, "id-column", "", "the `COLUMN` that says which item a label is for")
	flags.StringVar(&options.AnnotatorColumn, "annotator-column", "", "the `COLUMN` that says who gave a label")
	flags.StringSliceVar(&options.Annotators, "annotators", nil, "the `COLUMNS` that each hold one annotator's labels, with commas between")
	flags.StringVarP(&output, "output", "o", "", "write one merged label for each item to this `FILE`")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.MarkFlagsMutuallyExclusive("annotators", "annotator-column")
	cmd.MarkFlagsMutuallyExclusive("annotators", "label-column")
	return cmd
}

func formatAgreement(r annotation.Report) string {
	overall := [][]string{{"agreement", "pairs", "accuracy", "F1-bar", "alpha", "95% interval of alpha"}}
	for i, a := range []metrics.Agreement{r.Self, r.Inter} {
		overall = append(overall, []string{[]string{"self", "inter"}[i], fmt.Sprint(a.Pairs), formatScore(a.Accuracy), formatScore(a.F1Bar), formatScore(a.Alpha), formatInterval(a.Intervals.Alpha)})
	}
	each := [][]string{{"annotator", "labels", "self pairs", "self alpha", "inter pairs", "inter alpha"}}
	for _, a := range r.Annotators {
		each = append(each, []string{a.Name, fmt.Sprint(a.Annotations), fmt.Sprint(a.Self.Pairs), formatScore(a.Self.Alpha), fmt.Sprint(a.Inter.Pairs), formatScore(a.Inter.Alpha)})
	}
	return fmt.Sprintf("%d labels on %d items\n\n%s\n%s", r.Annotations, r.Items, formatTable(overall), formatTable(each))
}
