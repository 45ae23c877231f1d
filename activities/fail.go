package activities

import (
	"context"
	"errors"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

func planFail(t *task, message pipeline.Text) (step, error) {
	text, err := t.Text(message)
	return step{preview: "fail: " + text, run: func(context.Context, *attempt) (pipeline.Values, error) {
		return nil, errors.New(text)
	}}, err
}
