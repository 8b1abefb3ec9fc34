package shares

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentiglot/sentiglot/internal/dates"
)

func (s *study) note(format string, args ...any) {
	s.result.Notes = append(s.result.Notes, fmt.Sprintf(format, args...))
}

// count notes a number of rows, unless it is 0.
func (s *study) count(n int, format string) {
	if n > 0 {
		s.note(format, n)
	}
}

// describe writes the notes and the methods paragraph.
func (s *study) describe() {
	r := s.result
	if labels := r.Counts.Labels; labels == nil {
		s.note("The intervals leave out the model's error, which is usually far larger. To correct for it, label a sample from pick --for validation and pass it as --labelled.")
	} else {
		s.describeLabels(labels)
	}
	s.count(r.Counts.NoText, "Rows with no text, left out: %d.")
	s.count(r.Counts.NoScore, "Rows with no score, left out: %d.")
	s.count(r.Counts.Undecided, "Undecided rows, which count by their probabilities like all others: %d.")
	if s.Texts != nil {
		s.note("Rows that repeat an earlier text, and count like any other: %d.", r.Counts.Repeats)
	}
	if s.Authors > 0 {
		s.note("The intervals resample whole authors (%d), from column %s.", s.Authors, s.AuthorNames())
	}
	if s.Time != "" {
		s.describeTime()
	}
	marked := func(is func(*Estimate) bool) int {
		return len(slices.DeleteFunc(r.All(), func(e *Estimate) bool { return !is(e) }))
	}
	small := fmt.Sprintf("under %d rows", leastRows)
	if s.Authors > 0 {
		small += fmt.Sprintf(" or %d authors", leastAuthors)
	}
	s.count(marked(func(e *Estimate) bool { return e.TooSmall }), "Groups and periods marked as too small, with "+small+": %d.")
	borrowers := marked(func(e *Estimate) bool { return e.Borrowed && e != r.Overall })
	s.count(borrowers, fmt.Sprintf("Groups and periods marked as borrowing labels, with under %d of their own: %%d. Their intervals hold on average, but can miss where the model errs in one of them alone.", OwnLabels))
	r.Methods = s.methods(borrowers > 0)
}

func (s *study) describeLabels(labels *LabelCounts) {
	s.note("The model's error is corrected with %d labels.", labels.Used)
	if labels.Used < 100 {
		s.note("So few labels give wide intervals; 300 give about 5 points either way.")
	}
	s.count(labels.BlankLabel, "Labelled rows left blank: %d. If they were skipped for being hard, the correction is biased.")
	s.count(labels.ForTraining, "Labelled rows picked for training, which are no fair sample, left out: %d.")
	s.count(labels.BlankText, "Labelled rows with no text, left out: %d.")
	s.count(labels.Dropped, "Labelled rows dropped by --labels: %d.")
	s.count(labels.Repeated, "Labelled rows that repeat an earlier one's key, left out: %d.")
	s.count(labels.NotFound, "Labelled rows that are not from this corpus, left out: %d.")
}

func (s *study) describeTime() {
	r := s.result
	r.TimeZone = s.Zone.String()
	zone := "Times are in " + r.TimeZone
	if unzoned := s.Len() - s.NoDate - s.Zoned; s.Zoned == 0 {
		zone = "The dates name no time zone, and are taken as written, as if in " + r.TimeZone
	} else if unzoned > 0 {
		zone += fmt.Sprintf(", and the %d that name no time zone are taken as written", unzoned)
	}
	var orders string
	for _, order := range s.Orders {
		orders += ", read " + order.String()
	}
	s.note("%s. They run from %s to %s%s.", zone, s.First.Time().Format(time.DateOnly), s.Last.Time().Format(time.DateOnly), orders)
	s.count(s.NoDate, "Rows with no date, which count only in the totals over all periods: %d.")
	s.count(s.Unreadable, "Of those, rows whose date cannot be read: %d.")
	var partial []string
	empty := 0
	for start := s.Every.Start(s.First); start <= s.Last; start = s.Every.Next(start) {
		if s.at[place{allGroups, start}] == nil {
			empty++
		} else if s.Every.Partial(start, s.First, s.Last, s.Clocks > 0) {
			partial = append(partial, s.Every.Name(start))
		}
	}
	if partial != nil {
		s.note("Partial %ss, inside which the data begins or ends: %s.", s.Every, strings.Join(partial, " and "))
	}
	s.count(empty, "Periods with no rows: %d.")
}

// methods returns a paragraph for a paper.
func (s *study) methods(borrows bool) string {
	r := s.result
	var text []string
	add := func(format string, args ...any) { text = append(text, fmt.Sprintf(format, args...)) }
	if m := r.Model; m == nil {
		add("The %d texts had been scored beforehand; the model and its checksum are unknown.", s.Len())
	} else {
		add("The %d texts were scored by sentiglot with the model %s (SHA-256 of %s: %s).", s.Len(), m.Name, m.Of, m.Checksum)
	}
	if labels := r.Counts.Labels; labels == nil {
		add("Each share is the mean of the model's probabilities for that class. No true labels were used, so the 95%% intervals cover the sampling of texts alone and leave out the model's error.")
	} else {
		weighted := ""
		if s.weighted || s.balanced {
			weighted = ", weighted by the sizes of their strata"
		}
		add("The model's probabilities were corrected with %d labelled texts%s, by prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023).", labels.Used, weighted)
		add("The 95%% intervals are Wilson's for the effective sample size. They include the model's error, provided that the labelled texts are a random sample and their labels right.")
	}
	if borrows {
		add("Groups and periods with under %d labels are marked: they borrow others' labels through a Fay-Herriot small-area model, in which the model's error varies between them.", OwnLabels)
	}
	if s.Authors > 0 {
		add("Variances are those of resampling whole authors (%d), in closed form.", s.Authors)
	} else {
		add("Texts were taken to be independent.")
	}
	if s.Texts != nil {
		add("Repeated texts (%d) were kept.", r.Counts.Repeats)
	}
	if s.Time != "" {
		add("%s in the time zone %s; times that name no zone were taken as written.",
			map[dates.Every]string{dates.Day: "Periods are days", dates.Week: "Periods are weeks from Monday, named by that day,", dates.Month: "Periods are calendar months"}[s.Every], r.TimeZone)
	}
	return strings.Join(text, " ")
}
