package tasks

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// renderer expands a task's options one after another, and keeps the first error.
type renderer struct {
	*activities.Task
	err error
	// locate, if set, names connections in the place of the task's scope, which on the server cannot see through a secret.
	locate activities.Locator
}

func (r *renderer) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *renderer) keep(text string, err error) string {
	r.fail(err)
	return text
}

func (r *renderer) text(text pipeline.Text) string { return r.keep(r.Text(text)) }

func (r *renderer) args(texts []pipeline.Text) []string {
	args, err := r.Args(texts)
	r.fail(err)
	return args
}

func (r *renderer) texts(texts map[string]pipeline.Text) map[string]string {
	expanded := make(map[string]string, len(texts))
	for key, text := range texts {
		expanded[key] = r.text(text)
	}
	return expanded
}

func (r *renderer) value(v pipeline.Value) pipeline.Value {
	expanded, err := r.Value(v)
	r.fail(err)
	return expanded
}

func (r *renderer) json(v pipeline.Value) string {
	data, err := r.value(v).Plain().MarshalJSON()
	return r.keep(string(data), err)
}

// file reads one of the project's text files.
func (r *renderer) file(name pipeline.Text) string {
	data, err := r.ReadFile(name)
	r.fail(err)
	text, problem := document.Text(data)
	switch {
	case problem != nil:
		r.fail(fmt.Errorf("%s:%d: %s", name, problem.Line, problem.Message))
	case strings.TrimSpace(text) == "":
		r.fail(fmt.Errorf("the file %s is empty", name))
	case strings.Contains(text, "\r") && !strings.Contains(text, "\n"): // a first comment would swallow every line
		r.fail(fmt.Errorf("the lines of %s end in CR alone; save it with LF or CRLF line ends", name))
	}
	return text
}

// sql expands a script, or else a file.
func (r *renderer) sql(script pipeline.SQLScript, file pipeline.Text, dialect sqlparse.Dialect) string {
	if file != "" {
		script = pipeline.SQLScript(r.Spec.Task.Bind(r.file(file)))
	}
	return r.keep(r.SQL(script, dialect))
}

// address is a connection's URL. It is never nil, and has no scheme where a preview cannot know it.
func (r *renderer) address(name pipeline.ConnectionName) *url.URL {
	find := r.Connection
	if r.locate != nil {
		find = r.locate
	}
	address, err := find(name)
	r.fail(err)
	if err != nil {
		return &url.URL{}
	}
	return address
}

// holdsSecret reports whether a text's references bring a secret into it.
func (r *renderer) holdsSecret(written pipeline.Text) bool {
	text := r.text(written)
	return !isLiteral(written) && r.HasSecret(text)
}

// indented writes JSON for a tool or a person to read.
func indented[T any](document T) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(document)
	return out.String(), err
}
