package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Why finds the first cause of a dataset's trouble on a date, by default the latest that was tried.
func (s *Service) Why(ctx context.Context, name, date string) (x lineage.Explanation, err error) {
	tx := s.db.Read(ctx)
	node, err := s.Resolve(tx, api.DatasetQuery{Dataset: name})
	if err != nil {
		return x, err
	}
	if date == "" {
		date, err = s.latestDate(tx, node.Dataset)
	} else {
		date, err = dateOf(date)
	}
	if err != nil {
		return x, err
	}
	x, err = s.NewSurvey(tx, date, date).explain(ctx, lineage.Suspect{Dataset: node.Dataset})
	if err != nil || x.Cause != nil {
		return x, err
	}
	x.Sentence, err = s.allClear(ctx, tx, node.Dataset, date)
	return x, err
}

func dateOf(text string) (string, error) {
	date, err := calendar.ParseDate(text)
	if err != nil {
		return "", api.Invalid("%v", err)
	}
	return date.String(), nil
}

// WhyTask is Why for a task of a run, by default the first that failed.
func (s *Service) WhyTask(ctx context.Context, runID, task string) (x lineage.Explanation, err error) {
	r, err := s.runs.FindRun(s.db.Read(ctx), runID)
	if err != nil {
		return x, err
	}
	var t runs.Task
	if task != "" {
		t, err = r.Task(task, 0)
	} else if t, err = r.FirstFailure(); err == nil && t.Row == nil {
		err = api.Conflict("no task of the run has failed; name one")
	}
	if err != nil {
		return x, err
	}
	survey := s.NewSurvey(r.Tx, r.Row.Date, r.Row.Date)
	survey.pin(r.Row)
	x, err = survey.explain(ctx, lineage.Suspect{Job: s.JobOf(r, t.Def.Name)})
	if x.Cause == nil {
		x.Sentence = fmt.Sprintf("Nothing is wrong with %s, or upstream of it.", s.JobOf(r, t.Def.Name).Phrase())
	}
	return x, err
}

// latestDate is the date of the last run upstream of a dataset, or today if that went well and another is due.
func (s *Service) latestDate(tx txn.Tx, dataset lineage.Dataset) (string, error) {
	sv := s.NewSurvey(tx, "0000-00-00", "9999-99-99")
	_, tried := sv.Source()
	source := lineage.Source(tx.Rows.Lineage(models.Production).Edges).With(tried, nil)
	g, err := lineage.Walk(source, lineage.Node{Dataset: dataset}, lineage.Upstream, 0)
	sv.Check(err)
	sv.EveryPipeline()
	var ids []int64
	for _, job := range g.Jobs() {
		if row := sv.Row(job); row != nil {
			ids = append(ids, row.ID)
		}
	}
	runs, err := tx.Rows.LatestRuns(lineage.Distinct(ids))
	today := tx.Now.UTC().Format(time.DateOnly)
	sv.Check(err)
	if len(runs) == 0 {
		return today, sv.Err
	}
	latest := slices.MaxFunc(runs, func(a, b models.Run) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, e := range sv.Producers(source, dataset) {
		if ticks, _ := sv.Ticks(e.Job, today); len(ticks) > 0 && ticks[0].Before(tx.Now) && latest.State == pipeline.Succeeded {
			return max(today, latest.Date), sv.Err
		}
	}
	return latest.Date, sv.Err
}

// allClear says what there is to say of a dataset with no trouble upstream.
func (s *Service) allClear(ctx context.Context, tx txn.Tx, dataset lineage.Dataset, date string) (string, error) {
	state, err := stateOf(ctx, tx.Rows.Lineage(models.Production), dataset)
	if err != nil {
		return "", err
	}
	writes, err := tx.Rows.WritesOf(dataset, date)
	writes = slices.DeleteFunc(writes, func(w models.DatasetWrite) bool { return state.Owner != "" && !w.Audience.Has(state.Owner) })
	text := fmt.Sprintf("No known job writes %s.", dataset.Label())
	if len(writes) > 0 {
		w := slices.MaxFunc(writes, func(a, b models.DatasetWrite) int { return cmp.Compare(a.Ended, b.Ended) })
		job := lineage.Job{Project: w.Project, Pipeline: w.Pipeline, Task: w.Task}
		text = fmt.Sprintf(
			"Nothing is wrong upstream: %s wrote %s for %s in %s.",
			job.Phrase(),
			dataset.Label(),
			date,
			lineage.Moment{Run: w.RunID, At: w.Ended.Time()},
		)
	} else if last := state.LastWrite; last != nil {
		text = fmt.Sprintf(
			"Nothing is scheduled to write %s for %s; %s last wrote it for %s.",
			dataset.Label(),
			date,
			last.Job.Phrase(),
			last.Date,
		)
	}
	for _, quality := range state.Quality {
		for _, check := range quality.Results {
			if !check.Passed && quality.Date == date {
				text += " " + lineage.Sentence(fmt.Sprintf("it breaks the rule %s: %s", check.Name, check.Summary))
			}
		}
	}
	return text, err
}
