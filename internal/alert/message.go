// Package alert writes and sends messages to email, webhooks and chat services.
package alert

import (
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Message is an alert, for any channel. A webhook receives it as JSON.
type Message struct {
	Event    pipeline.Event `json:"event"`
	Title    string         `json:"title"`
	Text     string         `json:"text,omitempty"` // what went wrong, or what is asked
	Project  string         `json:"project"`
	Pipeline string         `json:"pipeline,omitempty"`
	Run      string         `json:"run,omitempty"`
	Date     string         `json:"date,omitempty"`
	Task     string         `json:"task,omitempty"`
	Log      string         `json:"log,omitempty"` // the task's last lines
	Link     string         `json:"link,omitempty"`
	At       time.Time      `json:"at"`
	Table    *Table         `json:"table,omitempty"`
}

// Table is a query's result. An email shows it, and attaches it as CSV.
type Table struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
	// Truncated says that the query gave more rows than these.
	Truncated bool `json:"truncated,omitempty"`
}
