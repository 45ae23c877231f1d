// Package lineage turns what an attempt did into the datasets that it read and wrote.
package lineage

import "github.com/tideway-dev/tideway/internal/sqlparse"

// Evidence is what a worker reports of a successful attempt. It is gathered
// cheaply and read later, so that lineage never delays or fails a task.
type Evidence struct {
	Scripts []Script  `json:"scripts,omitempty"`
	Reads   []Dataset `json:"reads,omitempty"`
	Writes  []Dataset `json:"writes,omitempty"`
}

// Script is rendered SQL, with secrets masked, and where it ran.
type Script struct {
	SQL     string           `json:"sql"`
	Dialect sqlparse.Dialect `json:"dialect"`
	Place   Place            `json:"place"`
}

// Empty reports whether there is nothing to record.
func (e *Evidence) Empty() bool {
	return len(e.Scripts)+len(e.Reads)+len(e.Writes) == 0
}

// Masked is the evidence with mask applied to all of its text.
func (e *Evidence) Masked(mask func(string) string) *Evidence {
	masked := &Evidence{}
	for _, script := range e.Scripts {
		script.SQL, script.Place = mask(script.SQL), script.Place.masked(mask)
		masked.Scripts = append(masked.Scripts, script)
	}
	for _, dataset := range e.Reads {
		masked.Reads = append(masked.Reads, Dataset{mask(dataset.Namespace), mask(dataset.Name)})
	}
	for _, dataset := range e.Writes {
		masked.Writes = append(masked.Writes, Dataset{mask(dataset.Namespace), mask(dataset.Name)})
	}
	return masked
}
