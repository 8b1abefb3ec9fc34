package server

import (
	"net/http"

	"github.com/sentiglot/sentiglot"
)

// A sentiment has the parts of a row of predict. A blank text has only a note.
type sentiment struct {
	Label         *string            `json:"sentiment"`
	Probabilities map[string]float32 `json:"probabilities"`
	Note          string             `json:"note"`
	Words         []sentiglot.Word   `json:"words,omitzero"`
}

func (s *server) sentiment(r sentiglot.Result) sentiment {
	if r.Probabilities == nil {
		return sentiment{Note: r.Note}
	}
	probabilities := make(map[string]float32, len(s.labels))
	for class, p := range r.Probabilities {
		probabilities[s.labels[class]] = p
	}
	return sentiment{Label: &r.Label, Probabilities: probabilities, Note: r.Note}
}

// serveSentiment is our own route for a list of texts.
func (s *server) serveSentiment(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Texts   []string `json:"texts"`
		Explain bool     `json:"explain"`
	}
	switch err := s.decode(w, r, &request); {
	case err != nil:
		return err
	case s.labels == nil:
		return errNotClassifier
	case request.Texts == nil:
		return invalid(`the field "texts" is missing; send {"texts": ["a", "b"]}`)
	}
	answers := make([]sentiment, 0, len(request.Texts))
	if request.Explain {
		explanations, err := answer(s, w, r, job[sentiglot.Explanation]{texts: request.Texts, compute: s.model.Explain})
		if err != nil {
			return err
		}
		for i, e := range explanations {
			answers = append(answers, s.sentiment(e.Result))
			answers[i].Words = append([]sentiglot.Word{}, e.Words...)
		}
	} else {
		results, err := answer(s, w, r, job[sentiglot.Result]{texts: request.Texts, batcher: s.predict})
		if err != nil {
			return err
		}
		for _, result := range results {
			answers = append(answers, s.sentiment(result))
		}
	}
	return reply(w, http.StatusOK, object{"labels": s.labels, "results": answers})
}
