package control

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
	"github.com/tideway-dev/tideway/models"
)

// call starts a sub-pipeline, or looks at how it has ended.
func (e entry) call(a *models.Attempt) (*api.Outcome, error) {
	if a.ChildID == "" {
		if err := e.try(func() error { return e.startChild(a) }); err != nil {
			return nil, err
		}
	}
	child, err := e.tx.Run(a.ChildID)
	switch {
	case err != nil || child.Ended == 0:
		return nil, err
	case child.State == pipeline.Succeeded:
		return success(child.Outputs), nil
	case a.Stop != "":
		return new(e.stopped(a.Stop)), nil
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

func (e entry) startChild(a *models.Attempt) error {
	if e.run.Depth >= pipeline.MaxDepth {
		return api.Invalid("sub-pipelines exceed the limit of %d deep", pipeline.MaxDepth)
	}
	row, err := e.linked(e.task.Call.Name)
	if err != nil {
		return err
	}
	def, err := e.numbered(row, 0)
	if err != nil {
		return err
	}
	own := e.run.Launch
	launch := pipeline.Launch{
		Date: e.date(), Time: e.time(), Priority: cmp.Or(own.Priority, e.def.Priority),
		DryRun: own.DryRun, Debug: own.Debug, IgnoreWaits: own.IgnoreWaits,
	}
	err = e.evaluate(func(scope *pipeline.Scope) (err error) {
		launch.Params, err = scope.Values(e.task.Call.Params)
		return err
	})
	if err != nil {
		return err
	}
	child, err := e.resumeChild(launch.Params)
	if child == "" && err == nil {
		child = randomID()
		_, err = e.createRun(row, def, &models.Run{
			ID: child, Launch: launch, Origin: api.OriginParent, Actor: runActor(e.run.ID), ParentID: e.run.ID, Depth: e.run.Depth + 1,
		})
	}
	if err != nil {
		return err
	}
	e.startAfterwards(child)
	var children []string
	if e.row.Memo[paramsMemo] != "" {
		children = slices.DeleteFunc(e.earlierChildren(launch.Params), func(id string) bool { return id == child })
	}
	children = append(children, child)
	a.ChildID, e.row.Memo = child, map[string]string{
		childMemo: strings.Join(children, " "), paramsMemo: paramsDigest(launch.Params), versionMemo: strconv.Itoa(e.run.Version),
	}
	if err := errors.Join(models.Put(e.tx, a), e.save()); err != nil {
		return err
	}
	return e.waitOn(e.row.Key(), runTopic(child))
}

// What a call remembers for its later attempts: its children, the latest last, the
// parameters that it gave them, and its own version.
const childMemo, paramsMemo, versionMemo = "child", "params", "version"

func paramsDigest(params pipeline.Values) string {
	return files.Digest([]byte(pipeline.MapValue(params).String()))
}

// earlierChildren lists the runs that the call has started with these parameters.
// What a child's own are by now does not count, since someone may have mended it with others.
func (e entry) earlierChildren(params pipeline.Values) []string {
	if given, ok := e.row.Memo[paramsMemo]; ok && given != paramsDigest(params) {
		return nil
	}
	return strings.Fields(e.row.Memo[childMemo])
}

// resumeChild finds a child that someone has mended, or lets the retry of a run reach into the
// one that it had, so that what succeeded there is kept. It gives no id where a new child is due.
func (e entry) resumeChild(params pipeline.Values) (string, error) {
	var latest ledger
	for _, id := range slices.Backward(e.earlierChildren(params)) {
		child, err := e.desk.ledger(id)
		if api.Refused(err) { // it has been pruned
			continue
		}
		if err != nil {
			return "", err
		}
		// A call that format 1 stored has no digest, so its child's parameters stand in.
		if cmp.Or(e.row.Memo[paramsMemo], paramsDigest(child.run.Launch.Params)) != paramsDigest(params) {
			continue
		}
		if child.run.Ended == 0 || child.run.State == pipeline.Succeeded {
			return id, nil
		}
		if latest.run == nil {
			latest = child
		}
	}
	if ownRetry := e.row.Failures > 0; ownRetry || latest.run == nil || latest.run.Pruned {
		return "", nil
	}
	retry := api.Command{Action: api.Retry, Actor: runActor(e.run.ID), Key: randomID()}
	retry.Latest = e.row.Memo[versionMemo] != strconv.Itoa(e.run.Version)
	return latest.run.ID, latest.reopen(retry)
}

// runActor is who acts when one run steers another.
func runActor(id string) string { return "run " + id }

// leadChildren has a run's sub-pipelines pause and resume with it. They are
// cancelled through the attempts that called them.
func (s *Service) leadChildren(ctx context.Context, parent string, state pipeline.State) error {
	action, ok := map[pipeline.State]api.Action{pipeline.Paused: api.Pause, pipeline.Running: api.Resume}[state]
	if !ok {
		return nil
	}
	children, err := s.o.Store.Read(ctx).LiveChildren(parent)
	if err != nil {
		return err
	}
	return s.tell(ctx, action, runActor(parent), children)
}

// backfilled reports whether the run, or one that called it, is a backfill's.
func (l ledger) backfilled() (_ bool, err error) {
	run := l.run
	for err == nil && run.ParentID != "" {
		run, err = l.tx.Run(run.ParentID)
	}
	if err != nil { // an old child may outlive the record of its parent
		return false, ignore(err, models.ErrNotFound)
	}
	return run.BackfillID != "", nil
}
