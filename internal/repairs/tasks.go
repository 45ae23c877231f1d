package repairs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// tasks answers the planner's questions about the tasks and runs behind builds. It is a [builds.Pipelines],
// whose methods return no errors, so the caller checks Err at the end.
type tasks struct {
	s        *Service
	tx       txn.Tx
	stored   *catalog.Record
	expecter *catalog.Expecter
	request  api.RepairRequest
	caller   *api.Caller
	err      error

	runs map[string]*run
	// revisions say how a task has changed since some version.
	revisions map[revisionKey]revision
	// waiters has, for each pipeline, the wait_for tasks that wait for it on their own date.
	waiters map[lineage.Job][]lineage.Job
	// unsure holds the unbuilt tasks that may change data in ways that nothing shows.
	unsure map[*builds.Build]bool
	// columnUsers is set in the repair of one column.
	columnUsers map[lineage.Job]bool
	included    map[string]bool // the request's Include names that matched a task
}

func (s *Service) newTasks(tx txn.Tx, request api.RepairRequest, caller *api.Caller) *tasks {
	stored := s.catalog.NewRecord(tx)
	stored.LoadPipelines()
	return &tasks{
		s: s, tx: tx, stored: stored, expecter: s.catalog.NewExpecter(stored), request: request, caller: caller,
		runs: map[string]*run{}, revisions: map[revisionKey]revision{}, unsure: map[*builds.Build]bool{}, included: map[string]bool{},
	}
}

// Err is the first error that a question has met.
func (t *tasks) Err() error { return cmp.Or(t.err, t.stored.Err()) }

func (t *tasks) keepError(err error) { t.err = cmp.Or(t.err, err) }

// newest gives the newest version of a job's pipeline, or nil.
func (t *tasks) newest(job lineage.Job) *projects.Definition {
	row := t.stored.PipelineRow(job)
	if row == nil {
		return nil
	}
	def, err := t.s.projects.Definition(t.tx, row.VersionID)
	t.keepError(err)
	return def
}

func (t *tasks) mayRun(b *builds.Build) bool {
	return b.Job.Outside() || t.caller.May(b.Job.Project, api.Operator)
}

// Hold implements [builds.Pipelines].
func (t *tasks) Hold(b *builds.Build) *builds.Hold {
	if b.Job.Outside() {
		return &builds.Hold{Reason: "another tool runs it", Mend: "run it again there", Firm: true}
	}
	if !t.mayRun(b) {
		return &builds.Hold{Reason: fmt.Sprintf("you may not run the pipelines of project %q", b.Job.Project), Firm: true}
	}
	task := t.taskOf(b)
	switch {
	case task == nil:
		return &builds.Hold{Reason: "it is no longer published", Mend: "run whatever writes its tables now", Firm: true}
	case task.Disabled:
		return &builds.Hold{Reason: "it is disabled", Firm: true}
	case t.hasLeftItsList(b):
		return &builds.Hold{Reason: "its item is no longer in its run's list", Firm: true}
	case task.Call != nil && t.runOf(b.Run).state(task.Name) == pipeline.Succeeded:
		return &builds.Hold{Reason: "it runs the whole of pipeline " + task.Call.Name}
	}
	if effect := t.s.taskTypes.OutsideEffect(task); effect != "" {
		return &builds.Hold{Reason: effect}
	}
	if b.Unknown && !b.Unbuilt || b.Unbuilt && t.isOpaque(task) && len(b.Inputs)+len(b.Outputs) == 0 {
		return &builds.Hold{Reason: "its lineage is unknown"}
	}
	return nil
}

func (t *tasks) hasLeftItsList(b *builds.Build) bool {
	if b.Item == 0 || !t.runOf(b.Run).whole() {
		return false
	}
	position, err := t.s.runs.PositionOf(t.tx, models.TaskKey{RunID: b.Run, Task: b.Job.Task, Item: b.Item})
	t.keepError(err)
	return position == 0
}

// isOpaque reports whether a task may use data in ways that its definition does not show, as a script does.
func (t *tasks) isOpaque(task *pipeline.Task) bool {
	return t.s.runs.Mode(task) == workflows.OnWorker && !t.s.taskTypes.HasStaticLineage(task)
}

// Included implements [builds.Pipelines], and notes the names that matched.
func (t *tasks) Included(b *builds.Build) bool {
	matched := false
	for _, name := range t.request.Include {
		if name == b.Job.Task || name == b.Job.Bare().String() {
			t.included[name] = true
			matched = true
		}
	}
	return matched
}

// Spares implements [builds.Pipelines]. It spares a reader only if its own edges show what it takes of the dataset.
func (t *tasks) Spares(reader *builds.Build, dataset lineage.Dataset) bool {
	if t.columnUsers == nil || t.columnUsers[reader.Job] {
		return false
	}
	graph := t.tx.Rows.Lineage(models.Production)
	edges, err := graph.JobEdges(reader.Job)
	t.keepError(err)
	readsItself := slices.ContainsFunc(edges, func(edge lineage.Edge) bool { return edge.From.Dataset == dataset })
	if !readsItself {
		// It reads through a view, so whatever it writes may be bad in any column.
		for _, out := range reader.Outputs {
			users, err := lineage.ColumnUsers(graph.Edges, lineage.Node{Dataset: out.Dataset, Column: lineage.AnyColumn})
			t.keepError(err)
			for job := range users {
				t.columnUsers[job] = true
			}
		}
	}
	return readsItself
}
