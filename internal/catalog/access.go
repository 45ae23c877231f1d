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

const withheld = "the details are for the viewers of its project"

func ScreenEdges(ctx context.Context, edges []lineage.Edge) {
	for i := range edges {
		if !maySee(ctx, edges[i].Job) {
			edges[i].Expression = ""
		}
	}
}

func ScreenGaps(ctx context.Context, gaps []lineage.Gap) {
	for i := range gaps {
		if !maySee(ctx, gaps[i].Job) {
			gaps[i].Reasons = []string{withheld}
		}
	}
}

// screenCause words a cause again from its typed fields alone, if its sentence could quote an error or a message.
func screenCause(ctx context.Context, c *lineage.Cause, date string) {
	if c == nil || maySee(ctx, c.Job) {
		return
	}
	switch c.Kind {
	case lineage.Cancelled, lineage.Offline, lineage.NotScheduled, lineage.Running, lineage.Skipped, lineage.Drifted:
	case lineage.SchemaChanged:
		c.Sentence = fmt.Sprintf("%s, and %s, which uses it, failed on %s; %s", c.Change, c.Job.Phrase(), date, withheld)
	default:
		c.Sentence = fmt.Sprintf("%s is %s for %s; %s", c.Job.Phrase(), c.Kind, date, withheld)
	}
}

func screenQuality(ctx context.Context, q *api.Quality) {
	for i := 0; i < len(q.Results) && !maySee(ctx, q.Job); i++ {
		q.Results[i].Measured, q.Results[i].Summary, q.Results[i].Sample = "", withheld, nil
	}
}
