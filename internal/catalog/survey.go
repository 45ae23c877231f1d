package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Survey answers many questions about jobs on some dates with few queries.
// After a fault its answers are empty, and err has the fault.
type Survey struct {
	s           *Service
	Tx          txn.Tx
	first, Last string
	Pipelines   lineage.Pipelines
	Err         error
	// reader, if set, leaves out the posted events that do not count for that project.
	reader string

	rows           map[lineage.Job]*models.Pipeline
	RunsByPipeline map[int64]map[string][]*models.Run // by pipeline and date, oldest first
	tasks          map[models.TaskKey]*models.TaskState
	LeftOut        map[string]map[string]bool
}

func (s *Service) NewSurvey(tx txn.Tx, first, last string) *Survey {
	sv := &Survey{
		s:              s,
		Tx:             tx,
		first:          first,
		Last:           last,
		rows:           map[lineage.Job]*models.Pipeline{},
		RunsByPipeline: map[int64]map[string][]*models.Run{},
		tasks:          map[models.TaskKey]*models.TaskState{},
		LeftOut:        map[string]map[string]bool{},
	}
	sv.Pipelines = func(job lineage.Job) *pipeline.Pipeline {
		if row := sv.Row(job); row != nil {
			return sv.version(row.VersionID).Pipeline
		}
		return nil
	}
	return sv
}

func (sv *Survey) Check(err error) { sv.Err = cmp.Or(sv.Err, err) }

func (sv *Survey) version(id int64) *projects.Definition {
	def, err := sv.s.projects.Definition(sv.Tx, id)
	sv.Check(err)
	return cmp.Or(def, &projects.Definition{Pipeline: &pipeline.Pipeline{}})
}

// EveryPipeline reads all the published pipelines at once, and names them.
func (sv *Survey) EveryPipeline() (names []lineage.Job) {
	rows, err := sv.Tx.Rows.Pipelines(models.PipelineFilter{})
	sv.Check(err)
	for i, row := range rows {
		if name := (lineage.Job{Project: row.Project, Pipeline: row.Name}); row.Version > 0 {
			sv.rows[name], names = &rows[i], append(names, name)
		}
	}
	return names
}

// Row finds a job's published pipeline, or gives nil.
func (sv *Survey) Row(job lineage.Job) *models.Pipeline {
	row, known := sv.rows[job.Sibling("")]
	if !known && !job.Outside() {
		found, err := sv.Tx.Rows.Pipeline(job.Project, job.Pipeline)
		sv.Check(txn.Ignore(err, models.ErrNotFound))
		if err == nil && !found.Deleted && found.Version > 0 {
			row = found
		}
		sv.rows[job.Sibling("")] = row
	}
	return row
}

// Load reads the runs that some jobs' pipelines have on the dates.
func (sv *Survey) Load(jobs ...lineage.Job) {
	var ids []int64
	for _, job := range jobs {
		if row := sv.Row(job); row != nil && sv.RunsByPipeline[row.ID] == nil {
			sv.RunsByPipeline[row.ID], ids = map[string][]*models.Run{}, append(ids, row.ID)
		}
	}
	runs, err := sv.Tx.Rows.RunsOfPipelines(ids, sv.first, sv.Last)
	sv.Check(err)
	sv.take(runs)
}

func (sv *Survey) take(runs []models.Run) {
	for i, run := range runs {
		sv.RunsByPipeline[run.PipelineID][run.Date] = append(sv.RunsByPipeline[run.PipelineID][run.Date], &runs[i])
		if run.Partial {
			sv.LeftOut[run.ID] = sv.version(run.VersionID).LeftOut(run.Launch)
		}
	}
	tasks, err := sv.Tx.Rows.TasksOfRuns(derive.Each(runs, func(run models.Run) string { return run.ID }))
	sv.Check(err)
	for i := range tasks {
		sv.tasks[tasks[i].TaskKey] = &tasks[i]
	}
}

// pin makes a run the only one of its pipeline.
func (sv *Survey) pin(run *models.Run) {
	sv.RunsByPipeline[run.PipelineID] = map[string][]*models.Run{}
	sv.take([]models.Run{*run})
}

// RunsOn lists the runs of a job's pipeline on a date, oldest first.
func (sv *Survey) RunsOn(job lineage.Job, date string) []*models.Run {
	row := sv.Row(job)
	if row == nil {
		return nil
	} else if sv.RunsByPipeline[row.ID] == nil {
		sv.Load(job)
	}
	return sv.RunsByPipeline[row.ID][date]
}

// RunOf is the latest run on a date that has a job in it, or nil.
func (sv *Survey) RunOf(job lineage.Job, date string) *models.Run {
	for _, run := range slices.Backward(sv.RunsOn(job, date)) {
		if !sv.LeftOut[run.ID][job.Task] && sv.version(run.VersionID).Task(job.Task) != nil {
			return run
		}
	}
	return nil
}

// Task is how far a task has come in a run. One of a pruned run is taken to have ended as its run did.
func (sv *Survey) Task(run *models.Run, name string) *models.TaskState {
	if row := sv.tasks[models.TaskKey{RunID: run.ID, Task: name}]; row != nil {
		return row
	} else if run.Pruned {
		return &models.TaskState{State: run.State, Error: run.Error, Ended: run.Ended}
	}
	return &models.TaskState{State: pipeline.Pending}
}

// Passed reports whether a task has ended with nothing left to do.
func Passed(state pipeline.State) bool {
	return state == pipeline.Succeeded || state == pipeline.Skipped || state == pipeline.Disabled
}

// Wrote finds a job's last write for a date, or gives nil.
func (sv *Survey) Wrote(job lineage.Job, date string) *models.DatasetWrite {
	writes := sv.counted(sv.Tx.Rows.WritesBy(job, date))
	if len(writes) == 0 {
		return nil
	}
	return &writes[0]
}

// counted keeps the writes that count for the reader.
func (sv *Survey) counted(writes []models.DatasetWrite, err error) []models.DatasetWrite {
	sv.Check(err)
	return slices.DeleteFunc(writes, func(w models.DatasetWrite) bool { return sv.reader != "" && !w.Audience.Has(sv.reader) })
}

// counts reports whether a job counts as a producer for the reader.
func (sv *Survey) counts(job lineage.Job) bool {
	if sv.reader == "" || !job.Outside() {
		return true
	}
	row, err := sv.Tx.Rows.Lineage(models.Production).Job(job)
	sv.Check(err)
	return row.Audience.Has(sv.reader)
}

// Ticks gives the first two times at which a job's pipeline is due on a date, and whether it has a schedule.
func (sv *Survey) Ticks(job lineage.Job, date string) (times []time.Time, scheduled bool) {
	row := sv.Row(job)
	day, err := calendar.ParseDate(date)
	if row == nil || err != nil || sv.version(row.VersionID).Schedule == nil {
		return nil, false
	}
	clock, _, err := sv.s.projects.Clock(sv.Tx, row.Project, sv.version(row.VersionID))
	if err != nil { // its schedule no longer fits, and so starts nothing
		return nil, false
	}
	for tick := range clock.Schedule.Ticks(day, day) {
		times = append(times, tick.Time)
		if len(times) == 2 {
			break
		}
	}
	return times, true
}

// Source is production's graph on the dates, with what the failed attempts on them would have added.
func (sv *Survey) Source() (lineage.Source, []lineage.Edge) {
	tried, err := sv.Tx.Rows.TriedEdges(sv.first, sv.Last)
	sv.Check(err)
	return lineage.Source(sv.Lineage().Edges).With(tried, nil), tried
}

func (sv *Survey) Lineage() models.Lineage {
	atlas := sv.Tx.Rows.Lineage(models.Production)
	atlas.First, atlas.Last = sv.first, sv.Last
	return atlas
}

// Producers gives, for each job that writes some of the datasets, one of those.
func (sv *Survey) Producers(source lineage.Source, datasets ...lineage.Dataset) []lineage.Edge {
	edges, err := source(lineage.Upstream, datasets, false)
	sv.Check(err)
	slices.SortFunc(edges, func(a, b lineage.Edge) int { return cmp.Or(a.Job.Compare(b.Job), a.To.Compare(b.To)) })
	edges = slices.CompactFunc(edges, func(a, b lineage.Edge) bool { return a.Job == b.Job })
	return slices.DeleteFunc(edges, func(e lineage.Edge) bool { return !sv.counts(e.Job) })
}

func inputsOf(edges []lineage.Edge) (inputs []lineage.Dataset) {
	for _, e := range edges {
		if e.Reads() {
			inputs = append(inputs, e.From.Dataset)
		}
	}
	return lineage.Distinct(inputs)
}
