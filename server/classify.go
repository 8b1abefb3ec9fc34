package server

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"github.com/sentiglot/sentiglot"
)

type prediction struct {
	Score float32 `json:"score"`
	Label string  `json:"label"`
}

// A scale gives a result's score for each class.
type scale func(sentiglot.Result) []float32

var scales = map[string]scale{
	"softmax": func(r sentiglot.Result) []float32 { return r.Probabilities },
	"none":    sentiglot.Result.Logits,
	"sigmoid": func(r sentiglot.Result) (scores []float32) {
		for _, logit := range r.Logits() {
			scores = append(scores, float32(1/(1+math.Exp(-float64(logit)))))
		}
		return scores
	},
}

// defaultScale is the name of the scale that TEI's raw_scores chooses.
func defaultScale(raw bool) string {
	if raw {
		return "none"
	}
	return "softmax"
}

// classify returns each text's best classes, in order. A text with nothing in
// it to judge has none.
func (s *server) classify(w http.ResponseWriter, r *http.Request, in inputs, t truncation, scores scale, most int) ([][]prediction, error) {
	if s.labels == nil {
		return nil, errNotClassifier
	} else if err := in.check(); err != nil {
		return nil, err
	}
	results, err := answer(s, w, r, job[sentiglot.Result]{texts: in.texts, truncation: t, batcher: s.predict})
	ranked := make([][]prediction, len(results))
	for i, result := range results {
		all := make([]prediction, 0, len(s.labels))
		for class, score := range scores(result) {
			all = append(all, prediction{score, s.labels[class]})
		}
		slices.SortStableFunc(all, func(a, b prediction) int { return cmp.Compare(b.Score, a.Score) })
		ranked[i] = all[:min(most, len(all))]
	}
	return ranked, err
}

// servePredict is TEI's /predict.
func (s *server) servePredict(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Inputs inputs `json:"inputs"`
		Raw    bool   `json:"raw_scores"`
		truncation
	}
	if err := s.decode(w, r, &request); err != nil {
		return err
	} else if request.Inputs.shape == list && len(request.Inputs.texts) > 1 {
		return errPair
	}
	ranked, err := s.classify(w, r, request.Inputs, request.truncation, scales[defaultScale(request.Raw)], len(s.labels))
	if err != nil {
		return err
	} else if request.Inputs.shape == nested {
		return reply(w, http.StatusOK, ranked)
	}
	return reply(w, http.StatusOK, ranked[0])
}

// serveClassification is the Inference API's text classification. It heeds TEI's
// fields too, since TEI's clients also post to the root.
func (s *server) serveClassification(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Inputs     inputs `json:"inputs"`
		Parameters struct {
			TopK     *float64 `json:"top_k"`
			Function *string  `json:"function_to_apply"`
		} `json:"parameters"`
		Raw bool `json:"raw_scores"`
		truncation
	}
	if err := s.decode(w, r, &request); err != nil {
		return err
	}
	scores := scales[*cmp.Or(request.Parameters.Function, new(defaultScale(request.Raw)))]
	if scores == nil {
		return invalid("`function_to_apply` must be softmax, sigmoid or none")
	}
	most, err := count("top_k", request.Parameters.TopK, len(s.labels))
	if err != nil {
		return err
	}
	ranked, err := s.classify(w, r, request.Inputs, request.truncation, scores, most)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, ranked)
}

// count checks a field that asks for some of all the things there are. JSON has
// no integers of its own, so 2.0 is as good as 2.
func count(field string, n *float64, all int) (int, error) {
	if n == nil {
		return all, nil
	} else if *n < 1 || *n != math.Trunc(*n) {
		return 0, invalid("`%s` should be positive and whole", field)
	}
	return int(min(*n, math.MaxInt32)), nil
}
