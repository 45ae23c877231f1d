package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// buildsUpgrade is the name that the migration gives this step.
const buildsUpgrade = "record builds"

// RecordPastBuilds makes builds of the lineage that format 1 stored, with the ranges and kinds that their versions' SQL gives.
// None of them is stale. If it is cut off, the next start goes on with it.
func (s *Service) RecordPastBuilds(ctx context.Context) error {
	pending, err := s.db.Store.Read(ctx).IsPending(buildsUpgrade)
	if err != nil || !pending {
		return err
	}
	if err := s.recordPastJobs(ctx); err != nil {
		// Another server may have finished meanwhile, and dropped the table that was being read.
		if pending, _ := s.db.Store.Read(ctx).IsPending(buildsUpgrade); pending || ctx.Err() != nil {
			return fmt.Errorf("work out what earlier runs read and wrote: %w", err)
		}
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		return cmp.Or(tx.Rows.DropPastWrites(), tx.Rows.FinishUpgrade(buildsUpgrade))
	})
}

func (s *Service) recordPastJobs(ctx context.Context) error {
	if err := s.recordPastSeries(ctx); err != nil {
		return err
	}
	jobs, err := s.db.Store.Read(ctx).JobsWithPastUses()
	if err != nil {
		return err
	}
	if len(jobs) > 0 {
		s.log.Info("working out which rows earlier runs read and wrote; this is done once", "tasks", len(jobs))
	}
	// Readers are read through the views that other tasks made, so those come first.
	for _, step := range []func(context.Context, lineage.Job) error{s.recordPastViews, s.recordPastJob} {
		for _, job := range jobs {
			if err := step(ctx, job); err != nil {
				return fmt.Errorf("%s: %w", job, err)
			}
		}
	}
	return nil
}

// pastAttempts gathers a job's uses by run and item, keeping those of the last attempt.
func pastAttempts(tx txn.Tx, job lineage.Job) (attempts [][]models.PastUse, err error) {
	uses, err := tx.Rows.PastUses(job)
	index := map[models.TaskKey]int{}
	for _, use := range uses {
		key := models.TaskKey{RunID: use.RunID, Item: use.Item}
		i, known := index[key]
		if !known {
			i = len(attempts)
			index[key] = i
			attempts = append(attempts, nil)
		}
		if known && attempts[i][0].Ended != use.Ended {
			attempts[i] = nil
		}
		attempts[i] = append(attempts[i], use)
	}
	return attempts, err
}

// pastTask gives the task of a past use, with its run made up if retention has taken that. It gives false if its definition is not known.
func (e *Expecter) pastTask(job lineage.Job, use models.PastUse) (t runs.Task, known bool, err error) {
	tx := e.stored.tx
	r, err := e.s.runs.FindRun(tx, use.RunID)
	if api.Refused(err) {
		row := e.stored.PipelineRow(job)
		if row == nil {
			return t, false, nil
		}
		versionID, err := tx.Rows.VersionAt(row.ID, use.Ended)
		if err != nil || versionID == 0 {
			return t, false, err
		}
		r, err = e.RunOfBuild(&builds.Build{Run: use.RunID, Date: use.Date}, e.stored.version(versionID))
		if err != nil {
			return t, false, err
		}
		r.Row.ID = use.RunID
	} else if err != nil {
		return t, false, err
	}
	if r.Def.Task(job.Task) == nil {
		return t, false, nil
	}
	t, err = r.Task(job.Task, use.Item)
	return t, err == nil, err
}

// recordPastViews remembers the definitions of the views that a job last made.
func (s *Service) recordPastViews(ctx context.Context, job lineage.Job) error {
	tx := s.db.Read(ctx)
	attempts, err := pastAttempts(tx, job)
	if err != nil || len(attempts) == 0 {
		return err
	}
	e := s.NewExpecter(s.NewRecord(tx))
	t, known, err := e.pastTask(job, attempts[len(attempts)-1][0])
	if err != nil || !known {
		return err
	}
	static, err := e.static(t.Run)
	if err != nil {
		return nil // its files are gone
	}
	record, err := e.trace(t, static)
	views := slices.DeleteFunc(record.Snapshots, func(snapshot lineage.SchemaSnapshot) bool { return snapshot.Definition == "" })
	if err != nil || len(views) == 0 {
		return err
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		for _, view := range views {
			row, err := tx.Rows.Lineage(models.Production).Dataset(view.Dataset)
			if err != nil {
				return err
			}
			if row.Used == 0 {
				continue
			}
			row.Definition = view.Definition
			if err := models.Put(tx.Rows, row); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) recordPastJob(ctx context.Context, job lineage.Job) error {
	tx := s.db.Read(ctx)
	attempts, err := pastAttempts(tx, job)
	if err != nil {
		return err
	}
	e := s.NewExpecter(s.NewRecord(tx))
	var past []*builds.Build
	for _, uses := range attempts {
		b, err := e.pastBuild(job, uses)
		if err != nil {
			return err
		}
		if len(b.Inputs)+len(b.Outputs) > 0 {
			past = append(past, b)
		}
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		f := s.newFlagger(tx)
		for _, b := range past {
			older := f.olderOf(b)
			if older != nil && older.Ended >= b.Ended {
				continue
			}
			if older != nil {
				b.Inherit(older)
			}
			f.put(b, older)
		}
		return cmp.Or(f.Err(), e.stored.Err())
	})
}

// pastBuild gives the build of one attempt. It has not changed since anything read it, as far as anyone knows.
func (e *Expecter) pastBuild(job lineage.Job, uses []models.PastUse) (*builds.Build, error) {
	first := uses[0]
	ended := builds.Instant(first.Ended)
	b := &builds.Build{Job: job, Date: first.Date, Tick: ended, Run: first.RunID}
	began, isSQL := ended, false
	t, known, err := e.pastTask(job, first)
	if err != nil {
		return nil, err
	}
	if known {
		b = e.s.buildOf(e.stored.JobLookup, t, lineage.Record{})
		began, isSQL = cmp.Or(min(builds.Instant(t.Row.Started), ended), ended), e.s.o.TaskTypes.ShowsAllItUses(t.Def)
		if expected, err := e.Task(t); err == nil { // its files may be gone
			join(b, expected)
		} else {
			b.Unknown = true
		}
	}
	if err := e.fitToUses(b, uses, isSQL); err != nil {
		return nil, err
	}
	b.Began, b.FirstBegan, b.Looked, b.Ended, b.FirstEnded = began, began, began, ended, ended
	return b, nil
}

// fitToUses has a build's ranges agree with the datasets that it was seen to use. What its definition does not show is taken at its worst.
func (e *Expecter) fitToUses(b *builds.Build, uses []models.PastUse, isSQL bool) error {
	seen := map[lineage.Dataset]bool{}
	for _, use := range uses {
		seen[lineage.Dataset{Namespace: use.Namespace, Name: use.Name}] = true
		b.Audience = slices.Clone(use.Audience)
	}
	graph := e.stored.tx.Rows.Lineage(models.Production)
	graph.AsOf = uses[0].Ended
	edges, err := graph.TableEdgesOf([]lineage.Job{b.Job})
	if err != nil {
		return err
	}
	onlyWrites := !slices.ContainsFunc(uses, func(use models.PastUse) bool { return use.Access == lineage.Read })
	for _, edge := range edges {
		if onlyWrites && edge.Reads() && seen[edge.To.Dataset] { // retention has taken its reads
			uses = append(uses, models.PastUse{Name: edge.From.Name, Namespace: edge.From.Namespace, Access: lineage.Read})
		}
	}
	traced := !b.Unknown && isSQL
	for _, use := range uses {
		dataset := lineage.Dataset{Namespace: use.Namespace, Name: use.Name}
		renameTo(b, dataset, seen)
		switch {
		case traced: // what it leaves out is a view, or a table that the script fills for itself
		case use.Access == lineage.Read && !b.Reads(dataset):
			b.Inputs = append(b.Inputs, lineage.Input{Dataset: dataset})
		case use.Access == lineage.Written && !b.Writes(dataset) && isSQL:
			b.Outputs = append(b.Outputs, lineage.Output{Dataset: dataset, Kind: lineage.Append})
		case use.Access == lineage.Written && !b.Writes(dataset):
			b.Outputs = append(b.Outputs, lineage.Output{Dataset: dataset, Kind: lineage.Replace, OfRunDate: true})
		}
	}
	b.Outputs = slices.DeleteFunc(b.Outputs, func(out lineage.Output) bool { return !seen[out.Dataset] }) // they did not count
	b.SetRanges(b.Ranges)
	return nil
}

// renameTo gives a table the name under which it was seen, where a search path or a worker's folder led elsewhere than its definition says.
func renameTo(b *builds.Build, dataset lineage.Dataset, seen map[lineage.Dataset]bool) {
	namesake := func(other lineage.Dataset) bool {
		return !seen[other] && lineage.LastPart(other.Name) == lineage.LastPart(dataset.Name)
	}
	for i := range b.Inputs {
		if namesake(b.Inputs[i].Dataset) {
			b.Inputs[i].Dataset = dataset
		}
	}
	for i := range b.Outputs {
		if namesake(b.Outputs[i].Dataset) {
			b.Outputs[i].Dataset = dataset
		}
	}
}
