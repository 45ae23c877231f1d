// Package dbt reads what dbt reads and writes: its project, its profiles, its structured log and its manifest.
package dbt

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// event is a line of dbt's log in JSON.
type event struct {
	Info struct {
		Name, Level, Msg string
		Time             time.Time `json:"ts"`
	}
	Data struct {
		Node struct {
			ID           string `json:"unique_id"`
			Name         string `json:"node_name"`
			Kind         string `json:"resource_type"`
			Status       string `json:"node_status"`
			Materialized string
		} `json:"node_info"`
		Result struct {
			Status, Message string
			Failures        int64 `json:"num_failures"`
			Response        struct {
				Rows *float64 `json:"rows_affected"`
			} `json:"adapter_response"`
		} `json:"run_result"`
		Target string `json:"target_name"`
		SQL    string
	}
}

// Result is what has become of a node.
type Result struct {
	api.Node
	// Status is dbt's own word, such as success, error, pass, warn, fail or skipped.
	Status string
	// Failures is how many rows a test found.
	Failures int64
	// inserted says that it put rows into a table that was there, and did not only create one.
	inserted bool
	changed  bool
}

// Progress follows the log of one dbt process.
type Progress struct {
	// Results are in the order in which they began.
	Results []*Result
	// Target is the profile's target that dbt chose.
	Target string
	// Errors are those that belong to no node, and Unmatched says that a criterion selected nothing.
	Errors    []string
	Unmatched bool

	offset int64
	byID   map[string]*Result
}

// Read takes in the lines that a log has gained. A line that is no event is passed over.
func (p *Progress) Read(file string) {
	log, err := os.Open(file)
	if err != nil {
		return // dbt has yet to make it
	}
	defer func() { _ = log.Close() }()
	lines := bufio.NewReaderSize(io.NewSectionReader(log, p.offset, 1<<62), 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return // the rest is still being written
		}
		p.offset += int64(len(line))
		var e event
		_ = json.Unmarshal(line, &e) // a field of another type in some other event leaves the rest readable
		p.take(&e)
	}
}

var insertion = regexp.MustCompile(`(?i)\b(insert\s+(into|overwrite)|merge\s+into)\b`)

func (p *Progress) take(e *event) {
	node := e.Data.Node
	switch e.Info.Name {
	case "ConcurrencyLine":
		p.Target = e.Data.Target
	case "NoNodesForSelectionCriteria":
		p.Unmatched = true
	case "MainEncounteredError":
		p.Errors = append(p.Errors, strings.TrimPrefix(e.Info.Msg, "Encountered an error:"))
	case "RunResultError":
		if node.Kind == "operation" {
			p.Errors = append(p.Errors, e.Info.Msg)
		}
		return // the summary repeats what each node has said
	case "NodeStart":
		if isWork(node.Kind) && node.Materialized != "ephemeral" && p.byID[node.ID] == nil {
			p.add(&Result{Node: api.Node{ID: node.ID, Name: node.Name, Kind: node.Kind, State: pipeline.Running, Started: e.Info.Time}})
		}
	}
	r := p.byID[node.ID]
	if r == nil && e.Info.Name == "NodeFinished" && node.Materialized == "ephemeral" && e.Data.Result.Status == "error" {
		r = &Result{Node: api.Node{ID: node.ID, Name: node.Name, Kind: node.Kind, State: pipeline.Running, Started: e.Info.Time}}
		p.add(r)
	}
	switch {
	case r == nil || r.State != pipeline.Running:
	case e.Info.Name == "NodeFinished":
		r.finish(e)
	case e.Info.Name == "SQLQuery":
		r.inserted = r.inserted || insertion.MatchString(e.Data.SQL)
	case e.Info.Level != "debug" || e.Info.Name == "SQLQueryStatus":
		r.note(e.Info.Time, e.Info.Msg)
	}
}

// isWork reports whether a kind of node does anything in the database.
func isWork(kind string) bool {
	return slices.Contains([]string{"model", "seed", "snapshot", "test", "unit_test", "function"}, kind)
}

func (p *Progress) add(r *Result) {
	if p.byID == nil {
		p.byID = map[string]*Result{}
	}
	r.changed = true
	p.byID[r.ID], p.Results = r, append(p.Results, r)
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// note leaves room in the log for the error that may end it.
func (r *Result) note(at time.Time, text string) {
	const room = 8 << 10
	if text != "" && (len(r.Log) < room || r.State != pipeline.Running) {
		r.Log += at.Format("15:04:05  ") + colour.ReplaceAllString(text, "") + "\n"
		r.changed = true
	}
}

func (r *Result) finish(e *event) {
	result := e.Data.Result
	r.Status, r.Failures, r.Ended, r.changed = result.Status, result.Failures, e.Info.Time, true
	switch r.Status {
	case "success", "pass", "warn", "no-op", "reused":
		r.State = pipeline.Succeeded
	case "skipped":
		r.State, r.Started = pipeline.Skipped, time.Time{}
	default:
		r.State = pipeline.Failed
	}
	if rows := result.Response.Rows; rows != nil && *rows >= 0 && !r.IsTest() {
		r.Rows = new(int64(*rows))
	}
	if r.Kind == "test" && (r.Status == "fail" || r.Status == "warn") {
		r.Rows = &r.Failures
	}
	if r.State == pipeline.Failed || r.Status == "warn" {
		r.note(e.Info.Time, result.Message)
	}
	if r.State == pipeline.Failed {
		r.Error = Brief(result.Message)
	}
}

// IsTest reports whether the node is a test, of data or of a model's logic.
func (r *Result) IsTest() bool { return r.Kind == "test" || r.Kind == "unit_test" }

// Changed gives the nodes that have changed since it was last called.
func (p *Progress) Changed() (nodes []api.Node) {
	for _, r := range p.Results {
		if r.changed {
			r.changed = false
			nodes = append(nodes, r.Node)
		}
	}
	return nodes
}

// In lists the results in a state.
func (p *Progress) In(state pipeline.State) []*Result {
	return slices.DeleteFunc(slices.Clone(p.Results), func(r *Result) bool { return r.State != state })
}

var (
	errorHeading = regexp.MustCompile(`^\s*(\w+ Error) in \w+ \S+ \(.*\)\n`)
	compiledAt   = regexp.MustCompile(`(?mi)^\s*(compiled code at .*|\^)$`)
)

// Brief puts one of dbt's errors on one line, without the node's name, which its caller has.
func Brief(message string) string {
	message = errorHeading.ReplaceAllString(colour.ReplaceAllString(message, ""), "$1: ")
	return strings.Join(strings.Fields(compiledAt.ReplaceAllString(message, "")), " ")
}
