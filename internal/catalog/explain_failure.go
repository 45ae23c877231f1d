package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/models"
)

// typeError matches the database errors that a retyped column could be behind.
var typeError = regexp.MustCompile(
	`(?i)type|cast|conver|operator|function .* does not exist|incorrect|invalid input|out of range|overflow|too long|truncat`,
)

// edgesOf lists a job's edges, with those that its failed attempts on the date would have made.
func (e *explainer) edgesOf(job lineage.Job) ([]lineage.Edge, error) {
	edges, err := e.lookup.Graph().JobEdges(job)
	if err != nil {
		return nil, fmt.Errorf("read the edges of %s: %w", job, err)
	}
	for _, edge := range e.tried {
		if edge.Job == job {
			edges = append(edges, edge)
		}
	}
	return edges, nil
}

// causeOfFailure gives a failed task's error as the cause, together with a schema change if one is to blame.
func (e *explainer) causeOfFailure(job lineage.Job, run *models.Run, task *models.TaskState, edges []lineage.Edge) (*lineage.Cause, error) {
	change, err := e.changeToBlame(job, task, edges)
	if err != nil {
		return nil, err
	}
	reason := cmp.Or(task.Error, "no reason was kept")
	if change == nil {
		return newCause(lineage.Failed, job, run, "failed on %s, in run %s: %s", e.date, run.ID, reason), nil
	}
	sentence := fmt.Sprintf("%s, and %s, which uses it, failed on %s: %s", change, job.Phrase(), e.date, reason)
	return &lineage.Cause{Kind: lineage.SchemaChanged, Job: job, Run: run.ID, Change: change, Sentence: sentence}, nil
}

// changeToBlame looks among the schema changes between a task's last success and its failure. It prefers a change
// of a column that the error names. Failing that, it takes a change of a column that the task uses, or gives nil.
func (e *explainer) changeToBlame(job lineage.Job, task *models.TaskState, edges []lineage.Edge) (*lineage.SchemaChange, error) {
	stored, err := e.lookup.Graph().Job(job)
	if err != nil {
		return nil, err
	}
	lastSuccess := stored.Revised
	if lastSuccess > task.Ended { // a later success says nothing of the time of the failure
		lastSuccess = 0
	}
	errorWords := strings.FieldsFunc(strings.ToLower(task.Error), separatesNames)
	var blamed *lineage.SchemaChange
	for _, dataset := range lineage.Distinct(slices.Concat(inputsOf(edges), outputsOf(edges))) {
		rows, err := e.tx.Rows.SchemaChanges(dataset, models.Page{Limit: 100})
		if err != nil {
			return nil, fmt.Errorf("read the schema changes of %s: %w", dataset, err)
		}
		for _, row := range rows {
			change := row.Change
			recent := row.Noticed > lastSuccess && models.At(change.Before.At) < task.Ended
			if !recent || change.Kind == lineage.Added {
				continue
			}
			column := change.Column()
			tableNamed := change.Kind == lineage.Gone && slices.Contains(errorWords, lineage.LastPart(dataset.Name))
			if tableNamed || slices.Contains(errorWords, column.Column) {
				blamed = &change
				break
			}
			used := slices.ContainsFunc(edges, func(edge lineage.Edge) bool { return edge.From == column || edge.To == column })
			plausible := change.Kind != lineage.Retyped || typeError.MatchString(task.Error)
			if blamed == nil && lastSuccess > 0 && used && plausible {
				blamed = &change
			}
		}
	}
	return blamed, nil
}

// separatesNames reports whether a character cannot be part of a column's name.
func separatesNames(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
