package catalog

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// explainer works out how jobs stand on the one date of its survey.
type explainer struct {
	survey *Survey
	graph  lineage.Source
	tried  []lineage.Edge
	// changed holds the users of the columns that were found changed on the date.
	changed map[lineage.Job]lineage.SchemaChange
}

func (sv *Survey) explain(ctx context.Context, subject lineage.Suspect) (lineage.Explanation, error) {
	q := explainer{survey: sv, changed: map[lineage.Job]lineage.SchemaChange{}}
	q.graph, q.tried = sv.Source()
	sv.EveryPipeline()
	changes, err := sv.Tx.Rows.SchemaChangesOn(sv.first)
	sv.Check(err)
	for _, row := range changes {
		if row.Change.Kind == lineage.Retyped { // any other would have failed its users
			users, err := usersOf(q.graph, []lineage.SchemaChange{row.Change})
			sv.Check(err)
			for job := range users {
				q.changed[job] = row.Change
			}
		}
	}
	x, err := lineage.Explain(subject, q.graph, func(jobs []lineage.Job) (map[lineage.Job]lineage.Standing, error) {
		sv.Load(jobs...)
		standings := make(map[lineage.Job]lineage.Standing, len(jobs))
		for _, job := range jobs {
			standings[job] = q.standing(job)
			screenCause(ctx, standings[job].Cause, sv.first)
		}
		return standings, sv.Err
	})
	x.Date = sv.first
	if err == nil {
		x.Unknown, err = GapsAlong(sv.Lineage(), lineage.Upstream, x.Jobs, nil)
	}
	ScreenGaps(ctx, x.Unknown)
	return x, cmp.Or(err, sv.Err)
}

func (q explainer) cause(kind lineage.Trouble, job lineage.Job, run *models.Run, format string, args ...any) *lineage.Cause {
	c := &lineage.Cause{Kind: kind, Job: job, Sentence: job.Phrase() + " " + fmt.Sprintf(format, args...)}
	if run != nil {
		c.Run = run.ID
	}
	return c
}

func (q explainer) standing(job lineage.Job) (s lineage.Standing) {
	date := q.survey.first
	run := q.survey.RunOf(job, date)
	if run == nil {
		return q.absent(job)
	}
	row, def := q.survey.Task(run, job.Task), q.survey.version(run.VersionID)
	task := def.Task(job.Task)
	s.Content = !task.WaitForInputs || row.State.Ended() || row.State == pipeline.Running
	if !Passed(row.State) {
		s.Behind = q.blockers(job, run, def, row.State)
	}
	switch row.State {
	case pipeline.Succeeded:
		if change, ok := q.changed[job]; ok {
			s.Cause = &lineage.Cause{
				Kind:     lineage.Drifted,
				Job:      job,
				Run:      run.ID,
				Change:   &change,
				Sentence: fmt.Sprintf("%s; %s uses it", change, job.Phrase()),
			}
		}
	case pipeline.Failed:
		s.Cause, s.Inputs = q.failure(job, run, row)
	case pipeline.Cancelled:
		s.Cause = q.cause(lineage.Cancelled, job, run, "was cancelled on %s, in run %s", date, run.ID)
	case pipeline.Skipped, pipeline.Disabled:
		s.Cause = q.cause(lineage.Skipped, job, run, "was %s on %s, in run %s", row.State, date, run.ID)
	case pipeline.Running:
		s.Cause = q.cause(lineage.Running, job, run, "is still running for %s, in run %s", date, run.ID)
	case pipeline.Waiting:
		s.Cause = q.cause(lineage.Waiting, job, run, "is waiting for %s", row.WaitingFor)
	case pipeline.Pending:
		if len(s.Behind) == 0 || run.State != pipeline.Running {
			s.Cause = q.cause(lineage.Waiting, job, run, "is waiting for %s", q.turnOf(run, task))
		}
	}
	return s
}

func (q explainer) turnOf(run *models.Run, task *pipeline.Task) string {
	switch run.State {
	case pipeline.Paused:
		return "run " + run.ID + " to be resumed"
	case pipeline.Running:
		return fmt.Sprintf("a worker in group %q", q.survey.s.runs.NewRun(q.survey.Tx, run, q.survey.version(run.VersionID)).Group(task))
	}
	return cmp.Or(run.WaitingFor, "run "+run.ID+" to begin")
}

// blockers lists the tasks that an unfinished one needs, waits for or has called.
func (q explainer) blockers(job lineage.Job, run *models.Run, def *projects.Definition, state pipeline.State) (jobs []lineage.Job) {
	for _, t := range def.Tasks {
		theirs := q.survey.Task(run, t.Name).State
		needed := slices.Contains(def.Task(job.Task).Needs, t.Name) && !Passed(theirs) && (theirs != pipeline.Failed || !t.AllowFailure)
		if needed || state == pipeline.Cancelled && theirs == pipeline.Failed {
			jobs = append(jobs, job.Sibling(t.Name))
		}
	}
	if state == pipeline.Pending {
		return jobs
	}
	return append(jobs, AwaitedBy(job, def.Pipeline, q.survey.Pipelines)...)
}

// absent says why a job has no run on the date.
func (q explainer) absent(job lineage.Job) (s lineage.Standing) {
	date, row := q.survey.first, q.survey.Row(job)
	ticks, scheduled := q.survey.Ticks(job, date)
	s.Content = scheduled // it follows its clock
	switch {
	case q.survey.Wrote(job, date) != nil, scheduled && len(ticks) == 0, row == nil && !job.Outside():
		s.Content = true
	case job.Outside():
		s.Cause = q.cause(lineage.NotScheduled, job, nil, "has reported no write for %s", date)
	case !row.Online && (scheduled || len(q.survey.Pipelines(job).OnUpdate) > 0):
		s.Cause = q.cause(lineage.Offline, job, nil, "has no run for %s, because its pipeline is offline", date)
	case scheduled && ticks[0].After(q.survey.Tx.Now):
		s.Cause = q.cause(
			lineage.NotScheduled,
			job,
			nil,
			"has not been scheduled yet: its run for %s is due at %s",
			date,
			ticks[0].Format(time.RFC3339),
		)
	case scheduled:
		s.Cause = q.cause(
			lineage.NotScheduled,
			job,
			nil,
			"has not been scheduled for %s: its tick at %s started no run",
			date,
			ticks[0].Format(time.RFC3339),
		)
	case len(q.survey.Pipelines(job).OnUpdate) > 0:
		u, err := q.survey.s.updatesOf(q.survey.Tx, row, date)
		q.survey.Check(err)
		s.Inputs = u.awaited
		s.Cause = q.cause(
			lineage.Waiting,
			job,
			nil,
			"is waiting for %s to be written for %s",
			cmp.Or(txn.Abridge(u.missing), "its datasets"),
			date,
		)
	default:
		s.Cause = q.cause(lineage.NotScheduled, job, nil, "has not been scheduled or started for %s", date)
	}
	return s
}

// typeTrouble tells the errors that a retyped column could be behind.
var typeTrouble = regexp.MustCompile(
	`(?i)type|cast|conver|operator|function .* does not exist|incorrect|invalid input|out of range|overflow|too long|truncat`,
)

// failure blames a changed column, if the task uses one that has changed since it last succeeded.
func (q explainer) failure(job lineage.Job, run *models.Run, row *models.TaskState) (*lineage.Cause, []lineage.Dataset) {
	edges, err := q.survey.Lineage().JobEdges(job)
	q.survey.Check(err)
	edges = append(edges, slices.DeleteFunc(slices.Clone(q.tried), func(e lineage.Edge) bool { return e.Job != job })...)
	known, err := q.survey.Lineage().Job(job)
	q.survey.Check(err)
	if known.Revised > row.Ended { // it has succeeded since, which says nothing of then
		known.Revised = 0
	}
	words := strings.FieldsFunc(
		strings.ToLower(row.Error),
		func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) },
	)
	var culprit *lineage.SchemaChange
	for _, dataset := range lineage.Distinct(append(inputsOf(edges), derive.Each(edges, func(e lineage.Edge) lineage.Dataset { return e.To.Dataset })...)) {
		if dataset.Name == "" {
			continue
		}
		changes, err := q.survey.Tx.Rows.SchemaChanges(dataset, models.Page{Limit: 100})
		q.survey.Check(err)
		for _, c := range changes {
			column := c.Change.Column()
			named := slices.Contains(words, column.Column) ||
				c.Change.Kind == lineage.Gone && slices.Contains(words, lineage.LastPart(dataset.Name))
			used := slices.ContainsFunc(edges, func(e lineage.Edge) bool { return e.From == column || e.To == column })
			recent := c.Noticed > known.Revised && models.At(c.Change.Before.At) < row.Ended
			used = used && (c.Change.Kind != lineage.Retyped || typeTrouble.MatchString(row.Error))
			if c.Change.Kind != lineage.Added && recent && (named || used && culprit == nil && known.Revised > 0) {
				culprit = &c.Change
				if named {
					break
				}
			}
		}
	}
	cause := q.cause(lineage.Failed, job, run, "failed on %s, in run %s: %s", q.survey.first, run.ID, cmp.Or(row.Error, "no reason was kept"))
	if culprit != nil {
		cause.Kind, cause.Change = lineage.SchemaChanged, culprit
		cause.Sentence = fmt.Sprintf(
			"%s, and %s, which uses it, failed on %s: %s",
			culprit,
			job.Phrase(),
			q.survey.first,
			cmp.Or(row.Error, "no reason was kept"),
		)
	}
	return cause, inputsOf(edges)
}
