package api

import (
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Node is a piece of work that a tool does inside one attempt, such as a model or a test of dbt.
// Users see it as an item of the task. In the state of data it is a build of its own.
type Node struct {
	// ID is the tool's, and is the same in every run.
	ID   string `json:"id"`
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Needs are the ids of the nodes whose tables it reads.
	Needs   []string       `json:"needs,omitempty"`
	State   pipeline.State `json:"state"`
	Error   string         `json:"error,omitempty"`
	Rows    *int64         `json:"rows,omitempty"`
	Log     string         `json:"log,omitempty"`
	Started time.Time      `json:"started,omitzero"`
	Ended   time.Time      `json:"ended,omitzero"`
}

// The keys of a task's memo in which a repair names nodes, one id on each line.
const (
	// MemoOnlyNodes has the task build these and no others.
	MemoOnlyNodes = "only_nodes"
	// MemoRedoNodes has a task that has yet to succeed build these again, with all that it had left.
	MemoRedoNodes = "redo_nodes"
)

// JoinNodes writes ids for a memo.
func JoinNodes(ids []string) string { return strings.Join(ids, "\n") }

// SplitNodes reads them.
func SplitNodes(memo string) []string {
	return strings.FieldsFunc(memo, func(r rune) bool { return r == '\n' })
}
