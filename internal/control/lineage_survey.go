package control

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// survey answers many questions about jobs on some dates with few queries.
// After a fault its answers are empty, and err has the fault.
type survey struct {
	desk
	first, last string
	pipelines   lineage.Pipelines
	err         error
	// reader, if set, leaves out the posted events that do not count for that project.
	reader string

	rows    map[lineage.Job]*models.Pipeline
	runs    map[int64]map[string][]*models.Run // by pipeline and date, oldest first
	tasks   map[models.TaskKey]*models.TaskState
	leftOut map[string]map[string]bool
}

func (d desk) survey(first, last string) *survey {
	s := &survey{
		desk: d, first: first, last: last, rows: map[lineage.Job]*models.Pipeline{},
		runs: map[int64]map[string][]*models.Run{}, tasks: map[models.TaskKey]*models.TaskState{}, leftOut: map[string]map[string]bool{},
	}
	s.pipelines = func(job lineage.Job) *pipeline.Pipeline {
		if row := s.row(job); row != nil {
			return s.version(row.VersionID).Pipeline
		}
		return nil
	}
	return s
}

func (s *survey) note(err error) { s.err = cmp.Or(s.err, err) }

func (s *survey) version(id int64) *definition {
	def, err := s.definition(id)
	s.note(err)
	return cmp.Or(def, &definition{Pipeline: &pipeline.Pipeline{}})
}

// everyPipeline reads all the published pipelines at once, and names them.
func (s *survey) everyPipeline() (names []lineage.Job) {
	rows, err := s.tx.Pipelines(models.PipelineFilter{})
	s.note(err)
	for i, row := range rows {
		if name := (lineage.Job{Project: row.Project, Pipeline: row.Name}); row.Version > 0 {
			s.rows[name], names = &rows[i], append(names, name)
		}
	}
	return names
}

// row finds a job's published pipeline, or gives nil.
func (s *survey) row(job lineage.Job) *models.Pipeline {
	row, known := s.rows[job.Sibling("")]
	if !known && !job.Outside() {
		found, err := s.tx.Pipeline(job.Project, job.Pipeline)
		if s.note(ignore(err, models.ErrNotFound)); err == nil && !found.Deleted && found.Version > 0 {
			row = found
		}
		s.rows[job.Sibling("")] = row
	}
	return row
}

// load reads the runs that some jobs' pipelines have on the dates.
func (s *survey) load(jobs ...lineage.Job) {
	var ids []int64
	for _, job := range jobs {
		if row := s.row(job); row != nil && s.runs[row.ID] == nil {
			s.runs[row.ID], ids = map[string][]*models.Run{}, append(ids, row.ID)
		}
	}
	runs, err := s.tx.RunsOfPipelines(ids, s.first, s.last)
	s.note(err)
	s.take(runs)
}

func (s *survey) take(runs []models.Run) {
	for i, run := range runs {
		s.runs[run.PipelineID][run.Date] = append(s.runs[run.PipelineID][run.Date], &runs[i])
		if run.Partial {
			s.leftOut[run.ID] = s.version(run.VersionID).LeftOut(run.Launch)
		}
	}
	tasks, err := s.tx.TasksOfRuns(derive.Each(runs, func(run models.Run) string { return run.ID }))
	s.note(err)
	for i := range tasks {
		s.tasks[tasks[i].TaskKey] = &tasks[i]
	}
}

// pin makes a run the only one of its pipeline.
func (s *survey) pin(run *models.Run) {
	s.runs[run.PipelineID] = map[string][]*models.Run{}
	s.take([]models.Run{*run})
}

// runsOn lists the runs of a job's pipeline on a date, oldest first.
func (s *survey) runsOn(job lineage.Job, date string) []*models.Run {
	row := s.row(job)
	if row == nil {
		return nil
	} else if s.runs[row.ID] == nil {
		s.load(job)
	}
	return s.runs[row.ID][date]
}

// runOf is the latest run on a date that has a job in it, or nil.
func (s *survey) runOf(job lineage.Job, date string) *models.Run {
	for _, run := range slices.Backward(s.runsOn(job, date)) {
		if !s.leftOut[run.ID][job.Task] && s.version(run.VersionID).Task(job.Task) != nil {
			return run
		}
	}
	return nil
}

// task is how far a task has come in a run. One of a pruned run is taken to have ended as its run did.
func (s *survey) task(run *models.Run, name string) *models.TaskState {
	if row := s.tasks[models.TaskKey{RunID: run.ID, Task: name}]; row != nil {
		return row
	} else if run.Pruned {
		return &models.TaskState{State: run.State, Error: run.Error, Ended: run.Ended}
	}
	return &models.TaskState{State: pipeline.Pending}
}

// passed reports whether a task has ended with nothing left to do.
func passed(state pipeline.State) bool {
	return state == pipeline.Succeeded || state == pipeline.Skipped || state == pipeline.Disabled
}

// wrote finds a job's last write for a date, or gives nil.
func (s *survey) wrote(job lineage.Job, date string) *models.DatasetWrite {
	writes := s.counted(s.tx.WritesBy(job, date))
	if len(writes) == 0 {
		return nil
	}
	return &writes[0]
}

// counted keeps the writes that count for the reader.
func (s *survey) counted(writes []models.DatasetWrite, err error) []models.DatasetWrite {
	s.note(err)
	return slices.DeleteFunc(writes, func(w models.DatasetWrite) bool { return s.reader != "" && !w.Audience.Has(s.reader) })
}

// counts reports whether a job counts as a producer for the reader.
func (s *survey) counts(job lineage.Job) bool {
	if s.reader == "" || !job.Outside() {
		return true
	}
	row, err := s.tx.Atlas(false).Job(job)
	s.note(err)
	return row.Audience.Has(s.reader)
}

// ticks gives the first two times at which a job's pipeline is due on a date, and whether it has a schedule.
func (s *survey) ticks(job lineage.Job, date string) (times []time.Time, scheduled bool) {
	row := s.row(job)
	day, err := calendar.ParseDate(date)
	if row == nil || err != nil || s.version(row.VersionID).Schedule == nil {
		return nil, false
	}
	clock, _, err := s.clockOf(row.Project, s.version(row.VersionID))
	if err != nil { // its schedule no longer fits, and so starts nothing
		return nil, false
	}
	for tick := range clock.Schedule.Ticks(day, day) {
		if times = append(times, tick.Time); len(times) == 2 {
			break
		}
	}
	return times, true
}

// source is production's graph on the dates, with what the failed attempts on them would have added.
func (s *survey) source() (lineage.Source, []lineage.Edge) {
	tried, err := s.tx.TriedEdges(s.first, s.last)
	s.note(err)
	return lineage.Source(s.atlas().Edges).With(tried, nil), tried
}

func (s *survey) atlas() models.Atlas {
	atlas := s.tx.Atlas(false)
	atlas.First, atlas.Last = s.first, s.last
	return atlas
}

// producers gives, for each job that writes some of the datasets, one of those.
func (s *survey) producers(source lineage.Source, datasets ...lineage.Dataset) []lineage.Edge {
	edges, err := source(lineage.Upstream, datasets, false)
	s.note(err)
	slices.SortFunc(edges, func(a, b lineage.Edge) int { return cmp.Or(a.Job.Compare(b.Job), a.To.Compare(b.To)) })
	edges = slices.CompactFunc(edges, func(a, b lineage.Edge) bool { return a.Job == b.Job })
	return slices.DeleteFunc(edges, func(e lineage.Edge) bool { return !s.counts(e.Job) })
}

func inputsOf(edges []lineage.Edge) (inputs []lineage.Dataset) {
	for _, e := range edges {
		if e.Reads() {
			inputs = append(inputs, e.From.Dataset)
		}
	}
	return lineage.Distinct(inputs)
}
