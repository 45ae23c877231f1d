package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/process"
)

// cluster is a place where a job outlives the program that submitted it.
type cluster interface {
	// find looks up the job that was submitted with a tag.
	find(ctx context.Context, a *attempt, tag string) (remoteJob, error)
	// kill asks for a job to be ended.
	kill(ctx context.Context, a *attempt, id string) error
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

// followInterval is the longest pause between two looks at a job.
const followInterval = 10 * time.Second

// tag is the attempt's mark on its job. It suits a YARN tag and a Kubernetes name.
func (t *task) tag() string { return "tideway-" + t.ref.UUID() }

// detach says that the job runs on a cluster by itself, and is submitted there with the attempt's tag.
func (j *job) detach(on cluster) {
	j.cluster = on
	j.abort = func(ctx context.Context, a *attempt, _ []string) error {
		return endJob(ctx, a, on, a.spec.Memo[submitted])
	}
}

// runDetached submits the job, unless an earlier attempt has, and takes the cluster's word for how it ended.
func (j *job) runDetached(ctx context.Context, a *attempt, seen *sightings) error {
	if earlier := a.spec.Memo[submitted]; earlier != "" && earlier != a.tag() {
		a.begun = true
		found, err := j.cluster.find(a.runner.alive, a, earlier)
		if err != nil {
			return fmt.Errorf("an earlier attempt's job, tagged %s, may still be running, so this one submits none: %w", earlier, err)
		}
		if found.state == pipeline.Running || found.state == pipeline.Succeeded {
			a.logf("an earlier attempt submitted %s, which is followed instead of submitted again", found.id)
			return j.follow(ctx, a, found, seen)
		}
	}
	if err := a.remember(submitted, a.tag()); err != nil {
		return err
	}
	toolErr := j.runTool(ctx, a, seen)
	if toolErr != nil && ctx.Err() != nil {
		return toolErr
	}
	var found remoteJob
	var err error
	if a.begun {
		found, err = j.cluster.find(a.runner.alive, a, a.tag())
	}
	switch {
	case err == nil && found.state != "":
		return j.follow(ctx, a, found, seen)
	case toolErr == nil && j.complaint == nil:
		return errors.Join(errors.New("the job was submitted, but the cluster does not say how it ended"), err)
	case toolErr == nil, errors.Is(toolErr, errProcessLost), errors.Is(toolErr, errLogCut), errors.Is(toolErr, process.ErrLogIncomplete),
		err != nil && (seen.killed || len(seen.ids) > 0) && seen.complaint == "":
		return toolErr // the tool saw it succeed, or nobody knows
	}
	return errors.Join(toolErr, a.remember(submitted, ""))
}

// follow waits for a job's end, through any outage of its cluster.
func (j *job) follow(ctx context.Context, a *attempt, found remoteJob, seen *sightings) error {
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, followInterval) {
		seen.saw(found.link, found.id)
		switch found.state {
		case pipeline.Succeeded:
			return nil
		case pipeline.Failed:
			return fmt.Errorf("%s ended as %s", found.id, found.detail)
		case "":
			return errors.New("lost: its cluster no longer knows of the job, so its effect is unknown")
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		if latest, err := j.cluster.find(ctx, a, a.spec.Memo[submitted]); err == nil {
			found = latest
		} else if ctx.Err() == nil {
			a.logf("the cluster did not answer, and will be asked again: %v", err)
		}
	}
}

// endJob kills the job with a tag, and confirms its end.
func endJob(ctx context.Context, a *attempt, on cluster, tag string) error {
	found, err := on.find(ctx, a, tag)
	if err != nil || found.state != pipeline.Running {
		return err
	}
	id := found.id
	a.logf("killing %s", id)
	killErr := on.kill(ctx, a, id)
	for pause := 250 * time.Millisecond; ; pause *= 2 {
		found, err = on.find(ctx, a, tag)
		switch {
		case err == nil && found.state != pipeline.Running:
			a.logf("%s has ended", id)
			return nil
		case killErr != nil || err != nil:
			return fmt.Errorf("%s: %w", id, errors.Join(killErr, err))
		case pause > 30*time.Second || sleep(ctx, pause) != nil:
			return fmt.Errorf("%s is still %s", id, strings.ToLower(found.detail))
		}
	}
}
