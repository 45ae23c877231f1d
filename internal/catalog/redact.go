package catalog

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// The graph spans projects, so the names of its datasets, columns and jobs are
// open to whoever has a role anywhere. What a task's code, errors or data would
// give away is for the viewers of its project.

func maySee(ctx context.Context, job lineage.Job) bool {
	return job.Outside() || auth.CallerOf(ctx).May(job.Project, api.Viewer)
}

// RedactEdges removes the SQL expressions of the jobs that the caller may not view.
func RedactEdges(ctx context.Context, edges []lineage.Edge) {
	for i := range edges {
		if !maySee(ctx, edges[i].Job) {
			edges[i].Expression = ""
		}
	}
}

// RedactGaps removes the reasons of the jobs that the caller may not view, since a reason may quote SQL.
func RedactGaps(ctx context.Context, gaps []lineage.Gap) {
	for i := range gaps {
		if !maySee(ctx, gaps[i].Job) {
			gaps[i].Reasons = []string{redacted}
		}
	}
}

// redactCause words a cause again from its typed fields alone, if its sentence could quote an error or a message.
func redactCause(ctx context.Context, cause *lineage.Cause, date string) {
	if cause == nil || maySee(ctx, cause.Job) {
		return
	}
	switch cause.Kind {
	case lineage.Cancelled, lineage.Offline, lineage.NotScheduled, lineage.Running, lineage.Skipped, lineage.Drifted,
		lineage.Rejected, lineage.Stale, lineage.Absent:
		// These sentences hold only names and dates.
	case lineage.SchemaChanged:
		cause.Sentence = fmt.Sprintf("%s, and %s, which uses it, failed on %s; %s", cause.Change, cause.Job.Phrase(), date, redacted)
	default:
		cause.Sentence = fmt.Sprintf("%s is %s for %s; %s", cause.Job.Phrase(), cause.Kind, date, redacted)
	}
}

// redactQuality removes what checks measured and sampled, unless the caller may view the job that ran them.
func redactQuality(ctx context.Context, quality *api.Quality) {
	if maySee(ctx, quality.Job) {
		return
	}
	for i := range quality.Results {
		check := &quality.Results[i]
		check.Measured, check.Summary, check.Sample = "", redacted, nil
	}
}

// redacted stands in for the text that a caller may not see.
const redacted = "the details are for the viewers of its project"
