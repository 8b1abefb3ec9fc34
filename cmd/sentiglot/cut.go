package main

import (
	"errors"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zones of their own

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/corpus"
	"github.com/sentiglot/sentiglot/internal/dates"
)

// cutFlags cut a corpus into groups and periods.
type cutFlags struct{ corpus.Cut }

func (f *cutFlags) register(cmd *cobra.Command) {
	f.Every, f.Zone = dates.Week, time.UTC
	flags := cmd.Flags()
	flags.StringSliceVar(&f.By, "by", nil, "group by this `COLUMN`, or by \"file\"; may be repeated")
	flags.StringVar(&f.Time, "time", "", "cut into periods by the dates in this `COLUMN`")
	flags.Func("every", "the length of a period: `day|week|month` (default week)", func(value string) error {
		if f.Every = dates.Every(strings.ToLower(value)); !slices.Contains([]dates.Every{dates.Day, dates.Week, dates.Month}, f.Every) {
			return errors.New("use day, week or month")
		}
		return nil
	})
	flags.Func("timezone", "days begin at midnight in this `ZONE`, such as Europe/Ljubljana (default UTC)", func(value string) (err error) {
		if f.Zone, err = time.LoadLocation(value); err != nil || f.Zone == time.Local {
			return errors.New("use a name such as UTC, Europe/Ljubljana or America/New_York")
		}
		return nil
	})
	flags.Func("date-order", "how to read 03/04/21, where the column does not show it: `dmy|mdy|ymd`", func(value string) error {
		order, ok := dates.Orders[strings.ToLower(value)]
		if f.Order = &order; !ok {
			return errors.New("use dmy, mdy or ymd")
		}
		return nil
	})
}

// columns returns those that the flags name, or an error if a flag lacks --time.
func (f *cutFlags) columns(cmd *cobra.Command) ([]string, error) {
	for _, name := range []string{"every", "timezone", "date-order"} {
		if f.Time == "" && cmd.Flags().Changed(name) {
			return nil, usagef("--%s needs --time COLUMN", name)
		}
	}
	return append(slices.DeleteFunc(slices.Clone(f.By), func(name string) bool { return name == "file" }), f.Time), nil
}
