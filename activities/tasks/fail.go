package tasks

import (
	"context"
	"errors"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func planFail(t *activities.Task, message pipeline.Text) (activities.Step, error) {
	text, err := t.Text(message)
	return activities.Step{Preview: "fail: " + text, Run: func(context.Context, *activities.Attempt) (pipeline.Values, error) {
		return nil, errors.New(text)
	}}, err
}
