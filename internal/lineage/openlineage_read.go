package lineage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/textfile"
)

// ParseEvents reads one event, a list of them, or JSON Lines.
func ParseEvents(data []byte) ([]Event, error) {
	data = bytes.TrimSpace([]byte(textfile.Decode(data)))
	events, err := decodeEvents(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("this is not OpenLineage's JSON: %w", err)
	case len(events) == 0:
		return nil, errors.New("there is no event")
	case bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), []byte(`\u0000`)):
		return nil, errors.New("an event may not hold a NUL character")
	}
	for i, e := range events {
		if err := e.check(); err != nil {
			return nil, fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	return events, nil
}

func decodeEvents(data []byte) ([]Event, error) {
	var events []Event
	if bytes.HasPrefix(data, []byte("[")) {
		err := json.Unmarshal(data, &events)
		return events, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var event Event
		err := decoder.Decode(&event)
		if errors.Is(err, io.EOF) {
			return events, nil
		}
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
}

func (e Event) check() error {
	named := derive.Each(e.datasets(), func(d eventDataset) Dataset { return d.Dataset })
	switch {
	case e.At().IsZero():
		return fmt.Errorf("eventTime must be a time such as 2027-03-01T02:00:00Z, not %q", e.Time)
	case e.Job == nil && (e.Dataset == nil || e.Run != nil):
		return errors.New("it needs a job, or else a dataset")
	case e.Run != nil && (e.Run.ID == "" || len(e.Run.ID) > maxName/2):
		return errors.New("its run needs a runId")
	case !slices.Contains([]string{"", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"}, e.Type):
		return fmt.Errorf("eventType cannot be %q", e.Type)
	case e.Job != nil:
		named = append(named, Dataset{e.Job.Namespace, e.Job.Name})
	}
	for _, d := range named {
		if d.Namespace == "" || d.Name == "" || overlong(d) {
			return fmt.Errorf("each job and dataset needs a namespace and a name, of at most %d bytes together", maxName)
		}
	}
	return nil
}

func (e Event) datasets() []eventDataset {
	all := slices.Concat(e.Inputs, e.Outputs)
	if e.Dataset != nil {
		all = append(all, *e.Dataset)
	}
	return all
}

// ParseTime reads an instant as tools write them. One with no zone is in UTC; one that cannot be read is zero.
func ParseTime(text string) time.Time {
	text = strings.Replace(strings.TrimSuffix(text, " UTC"), " ", "T", 1)
	for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", ""} {
		if t, err := time.Parse("2006-01-02T15:04:05"+zone, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// At is the event's time.
func (e Event) At() time.Time { return ParseTime(e.Time) }

// RunID is empty for an event that only describes a job or a dataset.
func (e Event) RunID() string { return cmp.Or(e.Run, &eventRun{}).ID }

// Date is the day that the event's run is for: that of its nominal time, or else of the event.
func (e Event) Date() string { return e.Tick().Format(time.DateOnly) }

// Tick is the time that the event's run is for.
func (e Event) Tick() time.Time {
	return cmp.Or(e.Nominal(), e.At())
}

// Nominal is the time that the event says its run is for, or zero.
func (e Event) Nominal() time.Time { return ParseTime(cmp.Or(e.Run, &eventRun{}).Facets.Nominal.Start) }

// For gives the event of a run with a nominal time.
func (e Event) For(nominal time.Time) Event {
	e.Run = new(*e.Run)
	e.Run.Facets.Nominal.Start = nominal.Format(time.RFC3339)
	return e
}

// Parent is a run that has started another.
type Parent struct{ RunID, Namespace, Job string }

// Parents gives the run that started the event's, and then the first of the chain, as far as it names them.
func (e Event) Parents() (parents []Parent) {
	facet := cmp.Or(e.Run, &eventRun{}).Facets.Parent
	for _, p := range []parentRun{facet.parentRun, facet.Root} {
		if p.Run != nil && p.Job != nil && p.Run.ID != "" {
			parents = append(parents, Parent{p.Run.ID, p.Job.Namespace, p.Job.Name})
		}
	}
	return parents
}

// After adds to an event what an earlier one of its run said. A tool may name
// its inputs when it starts, and only its outputs when it ends.
func (e Event) After(earlier Event) Event {
	join := func(old, now []eventDataset) []eventDataset {
		at := map[Dataset]int{}
		old = slices.Clone(old)
		for i, d := range old {
			at[d.Dataset] = i
		}
		for _, d := range now {
			i, ok := at[d.Dataset]
			if !ok {
				old = append(old, d)
				continue
			}
			if d.Facets.Schema.Fields == nil {
				d.Facets.Schema = old[i].Facets.Schema
			}
			if d.Facets.Columns.Fields == nil {
				d.Facets.Columns = old[i].Facets.Columns
			}
			if d.Facets.Symlinks.Identifiers == nil {
				d.Facets.Symlinks = old[i].Facets.Symlinks
			}
			d.Facets.Lifecycle = cmp.Or(d.Facets.Lifecycle, old[i].Facets.Lifecycle)
			old[i] = d
		}
		return old
	}
	e.Inputs, e.Outputs = join(earlier.Inputs, e.Inputs), join(earlier.Outputs, e.Outputs)
	if e.Run != nil && earlier.Run != nil && e.Run.Facets.Nominal.Start == "" {
		e.Run = new(*e.Run)
		e.Run.Facets.Nominal = earlier.Run.Facets.Nominal
	}
	return e
}

// Record reads what the event says of its job.
func (e Event) Record() Record {
	job := cmp.Or(e.Job, &eventJob{})
	r := newRecorder(Job{Project: job.Namespace, Task: job.Name})
	for _, d := range e.datasets() {
		if fields := d.Facets.Schema.Fields; len(fields) > 0 {
			r.see(SchemaSnapshot{Dataset: folded(d.Dataset), Columns: fields, Source: ByEvent})
		}
		for _, a := range slices.Concat(d.InputFacets.Assertions.Assertions, d.Facets.Assertions.Assertions) {
			r.Checks = append(r.Checks, Check{
				Dataset: folded(d.Dataset), Name: cmp.Or(a.Name, strings.TrimSuffix(a.Rule+"_"+a.Column, "_")), Rule: a.Rule,
				Passed: a.Success, Measured: a.Actual, Summary: a.Description,
			})
		}
	}
	for _, d := range e.Inputs {
		r.use(folded(d.Dataset), Read)
	}
	inputs := r.Datasets(Read)
	for _, d := range e.Outputs {
		to := folded(d.Dataset)
		r.use(to, Written).Rows = d.OutputFacets.Statistics.Rows
		if at, ok := r.snapshots[to]; ok {
			r.Snapshots[at].Own = true
		}
		traced := r.columns(to, d.Facets.Columns)
		r.blend(slices.DeleteFunc(slices.Clone(inputs), func(from Dataset) bool { return traced[from] }), []Dataset{to})
	}
	if len(e.Outputs) == 0 {
		r.blend(inputs, nil)
	}
	for _, gap := range cmp.Or(e.Run, &eventRun{}).Facets.Extraction.Errors {
		r.gaps.add(gap.Message)
	}
	e.addRanges(r)
	return r.finish()
}

// columns adds an output's column lineage, and gives the datasets that it tells of.
func (r *recorder) columns(to Dataset, f columnFacet) map[Dataset]bool {
	traced := map[Dataset]bool{}
	add := func(input inputField, column string, how transformation) {
		from, role := folded(input.Dataset), RoleValue
		if from.Name == "" || input.Field == "" {
			return
		}
		if how.Type == "INDIRECT" || column == "" {
			role = "filter"
		}
		for known, subtype := range subtypes {
			if subtype == how.Subtype {
				role = known
			}
		}
		// A column that only picks the rows to replace does not make a table its own input.
		traced[from] = true
		if from != to || column != "" || r.used(from, Read) {
			r.use(from, Read)
			r.feed(from, to)
		}
		r.link(Node{from, input.Field}, Node{to, column}, role, how.Description)
	}
	each := func(inputs []inputField, column string) {
		for _, input := range inputs {
			if len(input.Transformations) == 0 {
				add(input, column, transformation{})
			}
			for _, how := range input.Transformations {
				add(input, column, how)
			}
		}
	}
	for _, column := range derive.Keys(f.Fields) {
		each(f.Fields[column].Inputs, column)
	}
	each(f.Dataset, "")
	return traced
}
