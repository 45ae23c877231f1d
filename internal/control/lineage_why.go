package control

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
	"github.com/tideway-dev/tideway/models"
)

// Why finds the first cause of a dataset's trouble on a date, by default the latest that was tried.
func (s *Service) Why(ctx context.Context, name, date string) (x lineage.Explanation, err error) {
	d := s.read(ctx)
	node, err := d.resolve(api.DatasetQuery{Dataset: name})
	if err != nil {
		return x, err
	}
	if date == "" {
		date, err = d.latestDate(node.Dataset)
	} else {
		date, err = dateOf(date)
	}
	if err != nil {
		return x, err
	}
	if x, err = d.survey(date, date).explain(ctx, lineage.Suspect{Dataset: node.Dataset}); err != nil || x.Cause != nil {
		return x, err
	}
	x.Sentence, err = d.allClear(ctx, node.Dataset, date)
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
	l, err := s.read(ctx).ledger(runID)
	if err != nil {
		return x, err
	}
	var e entry
	if task != "" {
		e, err = l.entry(task, 0)
	} else if e, err = l.blame(); err == nil && e.row == nil {
		err = api.Conflict("no task of the run has failed; name one")
	}
	if err != nil {
		return x, err
	}
	survey := l.survey(l.run.Date, l.run.Date)
	survey.pin(l.run)
	if x, err = survey.explain(ctx, lineage.Suspect{Job: l.job(e.task.Name)}); x.Cause == nil {
		x.Sentence = fmt.Sprintf("Nothing is wrong with %s, or upstream of it.", l.job(e.task.Name).Phrase())
	}
	return x, err
}

// latestDate is the date of the last run upstream of a dataset, or today if that went well and another is due.
func (d desk) latestDate(dataset lineage.Dataset) (string, error) {
	s := d.survey("0000-00-00", "9999-99-99")
	_, tried := s.source()
	source := lineage.Source(d.tx.Atlas(false).Edges).With(tried, nil)
	g, err := lineage.Walk(source, lineage.Node{Dataset: dataset}, lineage.Upstream, 0)
	s.note(err)
	s.everyPipeline()
	var ids []int64
	for _, job := range g.Jobs() {
		if row := s.row(job); row != nil {
			ids = append(ids, row.ID)
		}
	}
	runs, err := d.tx.LatestRuns(lineage.Distinct(ids))
	today := d.now.UTC().Format(time.DateOnly)
	if s.note(err); len(runs) == 0 {
		return today, s.err
	}
	latest := slices.MaxFunc(runs, func(a, b models.Run) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, e := range s.producers(source, dataset) {
		if ticks, _ := s.ticks(e.Job, today); len(ticks) > 0 && ticks[0].Before(d.now) && latest.State == pipeline.Succeeded {
			return max(today, latest.Date), s.err
		}
	}
	return latest.Date, s.err
}

// allClear says what there is to say of a dataset with no trouble upstream.
func (d desk) allClear(ctx context.Context, dataset lineage.Dataset, date string) (string, error) {
	state, err := stateOf(ctx, d.tx.Atlas(false), dataset)
	if err != nil {
		return "", err
	}
	writes, err := d.tx.WritesOf(dataset, date)
	writes = slices.DeleteFunc(writes, func(w models.DatasetWrite) bool { return state.Owner != "" && !w.Audience.Has(state.Owner) })
	text := fmt.Sprintf("No known job writes %s.", dataset.Label())
	if len(writes) > 0 {
		w := slices.MaxFunc(writes, func(a, b models.DatasetWrite) int { return cmp.Compare(a.Ended, b.Ended) })
		job := lineage.Job{Project: w.Project, Pipeline: w.Pipeline, Task: w.Task}
		text = fmt.Sprintf("Nothing is wrong upstream: %s wrote %s for %s in %s.", job.Phrase(), dataset.Label(), date, lineage.Moment{Run: w.RunID, At: w.Ended.Time()})
	} else if last := state.LastWrite; last != nil {
		text = fmt.Sprintf("Nothing is scheduled to write %s for %s; %s last wrote it for %s.", dataset.Label(), date, last.Job.Phrase(), last.Date)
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
