package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

var (
	// flinkListing is a line of flink list, whose middle is the job's name.
	flinkListing = regexp.MustCompile(`(?m) : ([0-9a-f]{32}) : .* \(([A-Z_]+)\)\s*$`)
	// flinkNoSession is how flink list says that its target is no lasting cluster.
	flinkNoSession = regexp.MustCompile(`No cluster id was specified|No ClusterClientFactory found`)
	flinkFinished  = regexp.MustCompile(`Job with JobID ([0-9a-f]{32}) has finished`)
	flinkJobOver   = regexp.MustCompile(
		`Could not find Flink job|FlinkJobNotFound|already reached another terminal state|FlinkJobTerminatedWithoutCancellation`,
	)
	errNoFlinkSession = errors.New("its target is no session or standalone cluster, which could be asked")
)

// flinkSession is a cluster that outlasts its jobs, reached through flink list and flink cancel.
type flinkSession struct {
	job *job
	// place are the arguments that tell flink where it is.
	place []string
	// last is the number of the script's last statement, if that starts a job.
	last int
	// waits is set if the client is known to wait for every job that it starts.
	waits bool
}

// onFlinkSession has the cluster confirm what the client does not, and keeps two attempts' jobs from running at once.
func (j *job) onFlinkSession(s flinkSession) {
	s.job = j
	j.signPattern, j.supervise = flinkFinished, s.run
	j.abort = func(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
		return s.end(ctx, a, a.Spec.Memo[submitted], seen.ids)
	}
}

// flinkJobID is the id that an attempt gives to the job of its script's nth statement, since the SQL client does not tell its own.
func flinkJobID(tag string, statement int) string {
	return fmt.Sprintf("%.24s%08x", strings.NewReplacer("tideway-", "", "-", "").Replace(tag), statement)
}

// list gives the jobs of the attempt with a tag, and those with some ids.
func (s flinkSession) list(ctx context.Context, a *activities.Attempt, tag string, ids []string) ([]remoteJob, error) {
	listing, err := askTool(ctx, a, flinkTool, slices.Concat([]string{"list", "-a"}, s.place))
	if err != nil && flinkNoSession.MatchString(listing) {
		return nil, errNoFlinkSession
	}
	var jobs []remoteJob
	for _, line := range flinkListing.FindAllStringSubmatch(listing, -1) {
		id, status := line[1], line[2]
		if tag != "" && id[:24] == flinkJobID(tag, 0)[:24] || slices.Contains(ids, id) {
			ended := map[string]pipeline.State{"FINISHED": pipeline.Succeeded, "FAILED": pipeline.Failed, "CANCELED": pipeline.Failed}
			jobs = append(jobs, remoteJob{id: id, state: cmp.Or(ended[status], pipeline.Running), detail: status})
		}
	}
	return jobs, err
}

func (s flinkSession) run(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
	tag := jobTag(a.Task)
	if earlier := a.Spec.Memo[submitted]; earlier != "" && earlier != tag {
		a.Begun = true
		followed, err := s.takeOver(ctx, a, earlier, seen)
		if followed {
			return err
		} else if err != nil {
			return fmt.Errorf("this attempt submits nothing, since an earlier one has failed, and %w", err)
		}
	}
	if err := a.Remember(submitted, tag); err != nil {
		return err
	}
	err := s.job.runTool(ctx, a, seen)
	switch {
	case err == nil:
		return s.confirm(ctx, a, seen)
	case !a.Begun:
		return errors.Join(err, a.Remember(submitted, ""))
	case ctx.Err() == nil && (seen.killed || errors.Is(err, activities.ErrProcessLost)):
		followed, jobErr := s.takeOver(ctx, a, tag, seen)
		if followed {
			return jobErr
		}
		return errors.Join(err, jobErr)
	}
	return err
}

// takeOver follows the job of a client that is gone if it is all that is left of the task, and otherwise ends it.
func (s flinkSession) takeOver(ctx context.Context, a *activities.Attempt, tag string, seen *logFindings) (followed bool, err error) {
	logged := []string{a.Spec.Memo[loggedID(tag, "")]}
	if logged[0] == "" && s.job.tool.name != flinkSQLClient {
		return false, nil // there is nothing to look for
	}
	jobs, err := s.list(a.WorkerContext(), a, tag, logged)
	if errors.Is(err, errNoFlinkSession) {
		return false, nil
	}
	for _, found := range jobs {
		if s.last > 0 && found.id == flinkJobID(tag, s.last) && found.state != pipeline.Failed {
			a.Logf("job %s has lost its client, and is followed instead of submitted again", found.id)
			return true, s.await(ctx, a, tag, []string{found.id}, seen)
		}
	}
	if err == nil {
		err = s.cancel(a.WorkerContext(), a, jobs)
	}
	if err != nil {
		return false, fmt.Errorf("its job may still be running: %w", err)
	}
	return false, nil
}

// confirm waits for the jobs that a client has logged, but has not seen to their end.
func (s flinkSession) confirm(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
	open := slices.DeleteFunc(slices.Clone(seen.ids), func(id string) bool {
		return slices.Contains(seen.signs, id) || strings.HasPrefix(id, applicationPrefix)
	})
	switch {
	case len(open) > 0:
		err := s.await(ctx, a, jobTag(a.Task), open, seen)
		if errors.Is(err, errNoFlinkSession) && s.waits {
			return nil
		}
		return err
	case len(seen.ids) == 1 && len(seen.signs) == 0: // Flink's own settings have chosen yarn-application
		s.job.cluster = yarnApplication(seen.ids[0])
		return s.job.awaitRemote(ctx, a, remoteJob{id: seen.ids[0], state: pipeline.Running}, seen)
	}
	return nil
}

// await returns once the jobs with some ids have finished, or one of them has failed.
func (s flinkSession) await(ctx context.Context, a *activities.Attempt, tag string, ids []string, seen *logFindings) error {
	pauses := doublingPauses(followInterval)
	for answered := false; ; {
		jobs, err := s.list(ctx, a, tag, ids)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && !answered:
			return fmt.Errorf("the job was submitted, but the cluster does not say how it ended: %w", err)
		case err != nil:
			a.Logf("the cluster did not answer, and will be asked again: %v", err)
		default:
			answered = true
			var running []string
			for _, id := range ids {
				i := slices.IndexFunc(jobs, func(found remoteJob) bool { return found.id == id })
				switch {
				case i < 0:
					return fmt.Errorf("lost: its cluster no longer knows of job %s, so its effect is unknown", id)
				case jobs[i].state == pipeline.Failed:
					return errors.Join(fmt.Errorf("job %s ended as %s", id, jobs[i].detail), s.cancel(ctx, a, jobs))
				case jobs[i].state == pipeline.Running:
					running = append(running, id)
				}
				seen.record("", id)
			}
			if ids = running; len(ids) == 0 {
				return nil
			}
		}
		if err := activities.Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// end cancels what an attempt has left running.
func (s flinkSession) end(ctx context.Context, a *activities.Attempt, tag string, ids []string) error {
	if slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id, applicationPrefix) }) {
		return killApplications(ctx, a, ids) // the client has started a cluster of its own
	}
	jobs, err := s.list(ctx, a, tag, ids)
	if err != nil {
		return err
	}
	for _, id := range ids { // in case the list has another form than we know
		if !slices.ContainsFunc(jobs, func(found remoteJob) bool { return found.id == id }) {
			jobs = append(jobs, remoteJob{id: id, state: pipeline.Running})
		}
	}
	if len(jobs) == 0 && s.job.tool.name != flinkSQLClient {
		return errors.New("the client had not given a job's id")
	}
	return s.cancel(ctx, a, jobs)
}

// cancel ends those of some jobs that are running, and waits until they have stopped: flink cancel only asks.
func (s flinkSession) cancel(ctx context.Context, a *activities.Attempt, jobs []remoteJob) error {
	var asked []string
	for _, found := range jobs {
		if found.state != pipeline.Running {
			continue
		}
		answer, err := askTool(ctx, a, flinkTool, slices.Concat([]string{"cancel"}, s.place, []string{found.id}))
		if err != nil && !flinkJobOver.MatchString(answer) {
			return fmt.Errorf("job %s: %w", found.id, err)
		}
		asked = append(asked, found.id)
	}
	for pauses := doublingPauses(time.Minute); len(asked) > 0; {
		latest, err := s.list(ctx, a, "", asked)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(latest, func(found remoteJob) bool { return found.state == pipeline.Running })
		if i < 0 {
			a.Logf("job %s is cancelled", strings.Join(asked, ", "))
			break
		}
		if pause := pauses.NextBackOff(); pause > 30*time.Second || activities.Sleep(ctx, pause) != nil {
			return fmt.Errorf("job %s is still %s", latest[i].id, strings.ToLower(latest[i].detail))
		}
	}
	return nil
}

// yarnApplication is YARN, asked about one application that has no tag.
type yarnApplication string

func (id yarnApplication) find(ctx context.Context, a *activities.Attempt, _ string) (remoteJob, error) {
	return yarn{}.status(ctx, a, string(id))
}

func (yarnApplication) kill(ctx context.Context, a *activities.Attempt, id string) error {
	return yarn{}.kill(ctx, a, id)
}
