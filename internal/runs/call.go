package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// call starts a sub-pipeline, or looks at how it has ended.
func (t Task) call(a *models.Attempt) (*api.Outcome, error) {
	if a.ChildID == "" {
		if err := t.Tx.Try(func() error { return t.startChild(a) }); err != nil {
			return nil, err
		}
	}
	child, err := t.Tx.Rows.Run(a.ChildID)
	switch {
	case err != nil || child.Ended == 0:
		return nil, err
	case child.State == pipeline.Succeeded:
		return success(child.Outputs), nil
	case a.Stop != "":
		return new(t.stopped(a.Stop)), nil
	}
	reason := fmt.Sprintf("run %s of %s/%s %s: %s", child.ID, child.Project, child.Pipeline, pastTense(child.State), child.Error)
	return &api.Outcome{State: pipeline.Failed, Error: strings.TrimSuffix(reason, ": ")}, nil
}

func pastTense(state pipeline.State) string {
	if state == pipeline.Cancelled || state == pipeline.Skipped {
		return "was " + string(state)
	}
	return string(state)
}

func (t Task) startChild(a *models.Attempt) error {
	if t.Run.Row.Depth >= pipeline.MaxDepth {
		return api.Invalid("sub-pipelines exceed the limit of %d deep", pipeline.MaxDepth)
	}
	row, err := t.Run.linked(t.Def.Call.Name)
	if err != nil {
		return err
	}
	def, err := t.s.projects.Version(t.Tx, row, 0)
	if err != nil {
		return err
	}
	own := t.Run.Row.Launch
	launch := pipeline.Launch{
		Date: t.Run.date(), Time: t.Run.Time(), Priority: cmp.Or(own.Priority, t.Run.Def.Priority),
		DryRun: own.DryRun, Debug: own.Debug, IgnoreWaits: own.IgnoreWaits,
		Changed: own.Changed && t.Run.Row.Round == 0,
	}
	err = t.evaluate(func(scope *pipeline.Scope) (err error) {
		launch.Params, err = scope.CallParams(t.Def.Call.Params)
		return err
	})
	if err != nil {
		return err
	}
	child, err := t.resumeChild(launch.Params)
	if child == "" && err == nil {
		child = txn.RandomID()
		run := &models.Run{ID: child, Launch: launch}
		t.Adopt(run)
		_, err = t.s.CreateRun(t.Tx, row, def, run)
	}
	if err != nil {
		return err
	}
	t.s.StartAfterCommit(t.Tx, child)
	var children []string
	if t.Row.Memo[paramsMemo] != "" {
		children = slices.DeleteFunc(t.earlierChildren(launch.Params), func(id string) bool { return id == child })
	}
	children = append(children, child)
	a.ChildID, t.Row.Memo = child, map[string]string{
		childMemo: strings.Join(children, " "), paramsMemo: paramsDigest(launch.Params), versionMemo: strconv.Itoa(t.Run.Row.Version),
	}
	if err := errors.Join(models.Put(t.Tx.Rows, a), t.Save()); err != nil {
		return err
	}
	return t.s.waitOn(t.Tx, t.Row.Key(), runTopic(child))
}

func (t Task) asCaller() pipeline.Caller {
	run := t.Run.Row
	return pipeline.Caller{
		Pipeline: t.Run.Def.Pipeline, Task: t.Def, Item: t.Row.ItemValues,
		Launch: run.Launch.Params, Called: len(run.Callers) > 0, Series: run.Series,
	}
}

// What a call remembers for its later attempts: its children, the latest last, the
// parameters that it gave them, and its own version.
const childMemo, paramsMemo, versionMemo = "child", "params", "version"

func paramsDigest(params pipeline.Values) string {
	return files.Digest([]byte(pipeline.MapValue(params).String()))
}

// earlierChildren lists the runs that the call has started with these parameters.
// What a child's own are by now does not count, since someone may have mended it with others.
func (t Task) earlierChildren(params pipeline.Values) []string {
	if given, ok := t.Row.Memo[paramsMemo]; ok && given != paramsDigest(params) {
		return nil
	}
	return strings.Fields(t.Row.Memo[childMemo])
}

// resumeChild finds a child that someone has mended, or lets the retry of a run reach into the
// one that it had, so that what succeeded there is kept. It gives no id where a new child is due.
func (t Task) resumeChild(params pipeline.Values) (string, error) {
	var latest Run
	for _, id := range slices.Backward(t.earlierChildren(params)) {
		child, err := t.s.FindRun(t.Tx, id)
		if api.Refused(err) { // it has been pruned
			continue
		}
		if err != nil {
			return "", err
		}
		// A call that format 1 stored has no digest, so its child's parameters stand in.
		if cmp.Or(t.Row.Memo[paramsMemo], paramsDigest(child.Row.Launch.Params)) != paramsDigest(params) {
			continue
		}
		if child.Row.Ended == 0 || child.Row.State == pipeline.Succeeded {
			return id, nil
		}
		if latest.Row == nil {
			latest = child
		}
	}
	if ownRetry := t.Row.Failures > 0; ownRetry || latest.Row == nil || latest.Row.Pruned {
		return "", nil
	}
	retry := api.Command{Action: api.Retry, Actor: RunActor(t.Run.Row.ID), Key: txn.RandomID()}
	retry.Latest = t.Row.Memo[versionMemo] != strconv.Itoa(t.Run.Row.Version)
	return latest.Row.ID, latest.Reopen(retry)
}

// RunActor is who acts when one run steers another.
func RunActor(id string) string { return "run " + id }

// steerChildren has a run's sub-pipelines pause and resume with it. They are
// cancelled through the attempts that called them.
func (s *Service) steerChildren(ctx context.Context, parent string, state pipeline.State) error {
	action, ok := map[pipeline.State]api.Action{pipeline.Paused: api.Pause, pipeline.Running: api.Resume}[state]
	if !ok {
		return nil
	}
	children, err := s.db.Store.Read(ctx).LiveChildren(parent)
	if err != nil {
		return err
	}
	return s.Signal(ctx, action, RunActor(parent), children)
}

// backfilled reports whether the run, or one that called it, is a backfill's.
func (r Run) backfilled() (bool, error) {
	run := r.Row
	for run.ParentID != "" {
		parent, err := r.Tx.Rows.Run(run.ParentID)
		if err != nil { // an old child may outlive the record of its parent
			return false, txn.Ignore(err, models.ErrNotFound)
		}
		run = parent
	}
	return run.BackfillID != "", nil
}
