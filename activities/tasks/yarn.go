package tasks

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/activities"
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

// yarn is a Hadoop cluster, reached through its command line.
type yarn struct{}

func (yarn) find(ctx context.Context, a *activities.Attempt, tag string) (remoteJob, error) {
	listing, err := askTool(ctx, a, yarnTool, []string{"application", "-list", "-appStates", "ALL", "-appTags", tag})
	if err != nil {
		return remoteJob{}, err
	}
	for line := range strings.Lines(listing) {
		// The columns are id, name, type, user, queue, state, final state, progress and link.
		cells := strings.Split(line, "\t")
		if len(cells) < 9 || !strings.HasPrefix(strings.TrimSpace(cells[0]), "application_") {
			continue
		}
		last := func(n int) string { return strings.TrimSpace(cells[len(cells)-n]) }
		found := remoteJob{id: strings.TrimSpace(cells[0]), link: last(1), state: pipeline.Failed, detail: last(3)}
		switch state := last(4); {
		case state != "FINISHED" && state != "FAILED" && state != "KILLED":
			found.state, found.detail = pipeline.Running, state
		case found.detail == "SUCCEEDED":
			found.state = pipeline.Succeeded
		}
		return found, nil
	}
	if !strings.Contains(listing, "Total number of applications") {
		return remoteJob{}, fmt.Errorf("yarn gave no list of applications: %s", a.Excerpt(phrase.LastLine(listing), 300))
	}
	return remoteJob{}, nil
}

// kill returns only once the application has ended.
func (yarn) kill(ctx context.Context, a *activities.Attempt, id string) error {
	_, err := askTool(ctx, a, yarnTool, []string{"application", "-kill", id})
	return err
}

// onYARN is for a tool that may start applications, and that logs their ids.
func (j *job) onYARN() {
	j.idPattern, j.linkPattern, j.idOutput = yarnID, yarnLink, "application_id"
	j.abort = func(ctx context.Context, a *activities.Attempt, ids []string) error {
		const latest = 8 // those of a script's earlier statements are long over
		var failures []error
		for _, id := range ids[max(len(ids)-latest, 0):] {
			id = strings.Replace(id, "job_", "application_", 1)
			if err := (yarn{}).kill(ctx, a, id); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", id, err))
			} else {
				a.Logf("%s has ended", id)
			}
		}
		return errors.Join(failures...)
	}
}

// tagOnYARN adds the attempt's tag to the setting that lists them, so that a cancel finds the application.
func (j *job) tagOnYARN(conf map[string]string, setting string) {
	conf[setting] = strings.TrimPrefix(conf[setting]+","+jobTag(j.Task), ",")
	j.abort = func(ctx context.Context, a *activities.Attempt, _ []string) error {
		return endJob(ctx, a, yarn{}, jobTag(a.Task))
	}
}
