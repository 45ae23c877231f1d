package api

import (
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Rendered is a task as an attempt executed it, or as it would be executed now, with secrets by name only.
type Rendered struct {
	Task    string            `json:"task"`
	Text    string            `json:"text"`
	Params  pipeline.Values   `json:"params"`
	Env     map[string]string `json:"env,omitempty"`
	Attempt int               `json:"attempt,omitempty" doc:"The attempt that ran this. Without one, it is what would run now."`
	Cut     bool              `json:"cut,omitempty" doc:"It was too long to keep whole."`
}

// How many bytes an attempt keeps of its text, of one parameter or variable, and of all of those.
const (
	maxKeptText   = 64 << 10
	maxKeptValue  = 2 << 10
	maxKeptValues = 16 << 10
)

// Clipped is as much of the rendering as an attempt keeps.
func (r Rendered) Clipped() *Rendered {
	kept := &Rendered{Task: r.Task, Params: pipeline.Values{}, Env: map[string]string{}}
	kept.Text, kept.Cut = phrase.Clip(r.Text, maxKeptText), len(r.Text) > maxKeptText
	room := maxKeptValues
	clip := func(name, text string) (clipped string, fits bool) {
		clipped = phrase.Clip(text, maxKeptValue)
		size := len(name) + len(clipped)
		if fits = size <= room; fits {
			room -= size
		}
		kept.Cut = kept.Cut || !fits || len(text) > maxKeptValue
		return clipped, fits
	}
	for _, name := range derive.Keys(r.Params) {
		value := r.Params[name]
		text, fits := clip(name, value.String())
		if text != value.String() {
			value = pipeline.TextValue(text)
		}
		if fits {
			kept.Params[name] = value
		}
	}
	for _, name := range derive.Keys(r.Env) {
		if text, fits := clip(name, r.Env[name]); fits {
			kept.Env[name] = text
		}
	}
	return kept
}
