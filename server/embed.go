package server

import (
	"math"
	"net/http"
)

// serveEmbed is TEI's /embed. Unlike TEI's, it serves a classifier's encoder too.
func (s *server) serveEmbed(w http.ResponseWriter, r *http.Request) error {
	request := struct {
		Inputs     inputs   `json:"inputs"`
		Normalize  bool     `json:"normalize"`
		Dimensions *float64 `json:"dimensions"`
		Prompt     *string  `json:"prompt_name"`
		truncation
	}{Normalize: true}
	if err := s.decode(w, r, &request); err != nil {
		return err
	}
	width, err := count("dimensions", request.Dimensions, s.model.Dimension())
	switch {
	case s.model.Dimension() == 0:
		err = errNotEmbedder
	case width > s.model.Dimension():
		err = invalid("`dimensions` should be smaller than the maximum embedding dimension.")
	case request.Prompt != nil:
		err = invalid("this server has no prompts; leave out `prompt_name`, and put the prompt before the text")
	case request.Inputs.shape == nested:
		err = invalid("`inputs` must be a text or a plain list of texts")
	case err == nil:
		err = request.Inputs.check()
	}
	if err != nil {
		return err
	}
	vectors, err := answer(s, w, r, job[[]float32]{texts: request.Inputs.texts, truncation: request.truncation, batcher: s.embed})
	if err != nil {
		return err
	}
	for i := range vectors {
		if vectors[i] = vectors[i][:width]; request.Normalize {
			normalize(vectors[i])
		}
	}
	return reply(w, http.StatusOK, vectors)
}

func normalize(vector []float32) {
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	for i := range vector {
		vector[i] /= float32(max(math.Sqrt(squares), 1e-12))
	}
}
