package tasks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/process"
)

// cluster is a place where a job outlives the program that submitted it.
type cluster interface {
	// find looks up the job that was submitted with a tag.
	find(ctx context.Context, a *activities.Attempt, tag string) (remoteJob, error)
	// kill asks for a job to be ended.
	kill(ctx context.Context, a *activities.Attempt, id string) error
}

// remoteJob is a job as its cluster sees it.
type remoteJob struct {
	id, link string
	// state is Running, Succeeded or Failed, or empty if there is no such job.
	state pipeline.State
	// detail is the cluster's own word for it.
	detail string
}

// submitted is the memo that holds the tag of a job which may be on the cluster.
const submitted = "cluster.tag"

// loggedID names the memo that holds the last id which the attempt with a tag has logged, of a YARN application or else of another job.
func loggedID(tag, like string) string {
	if strings.HasPrefix(like, applicationPrefix) {
		return "cluster.application." + tag
	}
	return "cluster.job." + tag
}

// followInterval is the longest pause between two looks at a job.
const followInterval = 10 * time.Second

func doublingPauses(longest time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: longest}
}

// jobTag is the attempt's mark on its job. It suits a YARN tag and a Kubernetes name.
func jobTag(t *activities.Task) string { return "tideway-" + t.Ref.UUID() }

// detach says that the job runs on a cluster by itself, and is submitted there with the attempt's tag.
func (j *job) detach(on cluster) {
	j.cluster, j.supervise = on, j.runDetached
	j.abort = func(ctx context.Context, a *activities.Attempt, _ *logFindings) error {
		return endJob(ctx, a, on, a.Spec.Memo[submitted])
	}
}

// runDetached submits the job, unless an earlier attempt has, and takes the cluster's word for how it ended.
func (j *job) runDetached(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
	if earlier := a.Spec.Memo[submitted]; earlier != "" && earlier != jobTag(a.Task) {
		a.Begun = true
		found, err := j.cluster.find(a.WorkerContext(), a, earlier)
		if err != nil {
			return fmt.Errorf("an earlier attempt's job, tagged %s, may still be running, so this one submits none: %w", earlier, err)
		}
		if found.state == pipeline.Running || found.state == pipeline.Succeeded {
			a.Logf("an earlier attempt submitted %s, which is followed instead of submitted again", found.id)
			return j.awaitRemote(ctx, a, found, seen)
		}
	}
	if err := a.Remember(submitted, jobTag(a.Task)); err != nil {
		return err
	}
	toolErr := j.runTool(ctx, a, seen)
	if toolErr != nil && ctx.Err() != nil {
		return toolErr
	}
	var found remoteJob
	var err error
	if a.Begun {
		found, err = j.cluster.find(a.WorkerContext(), a, jobTag(a.Task))
	}
	switch {
	case err == nil && found.state != "":
		return j.awaitRemote(ctx, a, found, seen)
	case toolErr == nil && j.failurePattern == nil:
		return errors.Join(errors.New("the job was submitted, but the cluster does not say how it ended"), err)
	case toolErr == nil,
		errors.Is(toolErr, activities.ErrProcessLost),
		errors.Is(toolErr, errLogCut),
		errors.Is(toolErr, process.ErrLogIncomplete),
		err != nil && (seen.killed || len(seen.ids) > 0) && seen.failure == "":
		return toolErr // the tool saw it succeed, or nobody knows
	}
	return errors.Join(toolErr, a.Remember(submitted, ""))
}

// awaitRemote waits for a job's end, through any outage of its cluster.
func (j *job) awaitRemote(ctx context.Context, a *activities.Attempt, found remoteJob, seen *logFindings) error {
	pauses := doublingPauses(followInterval)
	for {
		seen.record(found.link, found.id)
		switch found.state {
		case pipeline.Succeeded:
			return nil
		case pipeline.Failed:
			return fmt.Errorf("%s ended as %s", found.id, found.detail)
		case "":
			return errors.New("lost: its cluster no longer knows of the job, so its effect is unknown")
		}
		if err := activities.Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
		if latest, err := j.cluster.find(ctx, a, a.Spec.Memo[submitted]); err == nil {
			found = latest
		} else if ctx.Err() == nil {
			a.Logf("the cluster did not answer, and will be asked again: %v", err)
		}
	}
}

// endJob kills the job with a tag, and confirms its end.
func endJob(ctx context.Context, a *activities.Attempt, on cluster, tag string) error {
	found, err := on.find(ctx, a, tag)
	if err != nil || found.state != pipeline.Running {
		return err
	}
	id := found.id
	a.Logf("killing %s", id)
	killErr := on.kill(ctx, a, id)
	pauses := doublingPauses(time.Minute)
	for {
		pause := pauses.NextBackOff()
		found, err = on.find(ctx, a, tag)
		switch {
		case err == nil && found.state != pipeline.Running:
			a.Logf("%s has ended", id)
			return nil
		case killErr != nil || err != nil:
			return fmt.Errorf("%s: %w", id, errors.Join(killErr, err))
		case pause > 30*time.Second || activities.Sleep(ctx, pause) != nil:
			return fmt.Errorf("%s is still %s", id, strings.ToLower(found.detail))
		}
	}
}
