package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

var (
	yarnTool = tool{name: "yarn", home: "HADOOP_HOME"}
	// Hive names its MapReduce jobs only as job_..., whose application has the same number.
	yarnID = regexp.MustCompile(
		`(?:Submitted application |Application report for |App id |Starting Job = )((?:application|job)_[0-9]+_[0-9]+)`,
	)
	yarnLink = regexp.MustCompile(`(?:tracking URL: |Tracking URL = |The url to track the job: )(https?://\S+)`)
)

const applicationPrefix = "application_"

// yarn is a Hadoop cluster, reached through its command line.
type yarn struct{}

func (y yarn) find(ctx context.Context, a *activities.Attempt, tag string) (remoteJob, error) {
	// After -appStates, a yarn that has no -appTags would take it for a state, and list everyone's applications.
	listing, err := askTool(ctx, a, yarnTool, []string{"application", "-list", "-appTags", tag, "-appStates", "ALL"})
	if strings.Contains(listing, "Unrecognized option: -appTags") {
		if id := a.Spec.Memo[loggedID(tag, applicationPrefix)]; id != "" {
			return y.status(ctx, a, id)
		}
		return remoteJob{}, errors.New("yarn finds no application by its tag before Hadoop 2.9, and its id had not been logged")
	}
	if err != nil {
		return remoteJob{}, err
	}
	for line := range strings.Lines(listing) {
		// The columns are id, name, type, user, queue, state, final state, progress and link.
		cells := derive.Each(strings.Split(line, "\t"), strings.TrimSpace)
		if n := len(cells); n >= 9 && strings.HasPrefix(cells[0], applicationPrefix) {
			return application(cells[0], cells[n-4], cells[n-3], cells[n-1]), nil
		}
	}
	if !strings.Contains(listing, "Total number of applications") {
		return remoteJob{}, fmt.Errorf("yarn gave no list of applications: %s", a.Excerpt(phrase.LastLine(listing), 300))
	}
	return remoteJob{}, nil
}

var yarnReport = regexp.MustCompile(`\tState : (\w+)\s+Final-State : (\w+)\s+Tracking-URL : (\S*)`)

// status looks an application up by its id.
func (yarn) status(ctx context.Context, a *activities.Attempt, id string) (remoteJob, error) {
	report, err := askTool(ctx, a, yarnTool, []string{"application", "-status", id})
	if fields := yarnReport.FindStringSubmatch(report); fields != nil {
		return application(id, fields[1], fields[2], fields[3]), nil
	}
	if strings.Contains(report, "doesn't exist in RM") {
		return remoteJob{}, nil
	}
	return remoteJob{}, cmp.Or(err, fmt.Errorf("yarn gave no report of %s", id))
}

func application(id, state, finalState, link string) remoteJob {
	found := remoteJob{id: id, link: link, state: pipeline.Failed, detail: finalState}
	switch {
	case state != "FINISHED" && state != "FAILED" && state != "KILLED":
		found.state, found.detail = pipeline.Running, state
	case finalState == "SUCCEEDED":
		found.state = pipeline.Succeeded
	}
	return found
}

// kill returns only once the application has ended.
func (yarn) kill(ctx context.Context, a *activities.Attempt, id string) error {
	_, err := askTool(ctx, a, yarnTool, []string{"application", "-kill", id})
	return err
}

// onYARN is for a tool that may start applications, and that logs their ids.
func (j *job) onYARN() {
	j.idPattern, j.linkPattern, j.idOutput = yarnID, yarnLink, "application_id"
	j.abort = func(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
		return killApplications(ctx, a, seen.ids)
	}
}

// killApplications kills those of a log's ids that are of YARN's applications or MapReduce's jobs.
func killApplications(ctx context.Context, a *activities.Attempt, ids []string) error {
	const latest = 8 // those of a script's earlier statements are long over
	var failures []error
	for _, id := range ids[max(len(ids)-latest, 0):] {
		id = strings.Replace(id, "job_", applicationPrefix, 1)
		if !strings.HasPrefix(id, applicationPrefix) {
			continue
		}
		if err := (yarn{}).kill(ctx, a, id); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", id, err))
		} else {
			a.Logf("%s has ended", id)
		}
	}
	return errors.Join(failures...)
}

// tagOnYARN adds the attempt's tag to a list of others, so that a cancel finds the application.
func (j *job) tagOnYARN(others string) (tags string) {
	j.abort = func(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
		// Where the log has the id, this also serves a Hadoop that cannot look for a tag.
		if slices.ContainsFunc(seen.ids, func(id string) bool { return strings.HasPrefix(id, applicationPrefix) }) {
			return killApplications(ctx, a, seen.ids)
		}
		return endJob(ctx, a, yarn{}, jobTag(a.Task))
	}
	return strings.TrimPrefix(others+","+jobTag(j.Task), ",")
}
