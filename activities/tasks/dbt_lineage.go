package tasks

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/dbt"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// addEvidence describes the nodes that ran. Without a manifest, what they did is a gap.
func (r *dbtRun) addEvidence(ctx context.Context, manifest *dbt.Manifest, manifestErr error) {
	a := r.a
	if len(r.progress.Results) == 0 && manifestErr == nil {
		return
	}
	if manifestErr != nil {
		a.Evidence.Gaps = append(a.Evidence.Gaps, manifestErr.Error())
		return
	}
	invocation := dbt.Invocation{
		Manifest: manifest, Project: r.project, Results: r.progress.Results, Place: r.place(manifest),
		FullRefresh: r.fullRefresh || strings.EqualFold(r.variable("DBT_FULL_REFRESH"), "true"),
	}
	if r.connection != "" {
		ctx, cancel := context.WithTimeout(ctx, describeTime)
		defer cancel()
		if db, err := openDatabase(ctx, a, r.connection, false); err == nil { // the catalogue only adds detail
			defer db.close()
			invocation.Describe = func(relation string) map[string]lineage.Described {
				return db.describe(ctx, sqlparse.Analyze("SELECT 1 FROM "+relation, db.Dialect(), nil), invocation.Place)
			}
		}
	}
	a.Evidence.Nodes, a.Evidence.SomeNodes = invocation.Evidence(), r.memory.wanted != nil
}

// place is the database that dbt worked in.
func (r *dbtRun) place(manifest *dbt.Manifest) lineage.Place {
	if r.address != nil {
		return lineage.PlaceOf(r.address)
	}
	where := dbt.Whereabouts{Target: r.progress.Target, Adapter: manifest.Metadata.Adapter, Home: r.project.Dir}
	if r.a.Spec.Root == "" { // each run has a folder of its own
		where.Home = path.Join("/projects", r.a.Spec.Inputs.Project, r.a.Spec.Folder, r.dbtTask.project)
	}
	if r.profilesDir != "" {
		where.ProfilesDir = r.a.InDir(r.profilesDir)
	}
	for i, option := range r.own {
		if name, ok := strings.CutPrefix(option, "--profile="); ok {
			where.Profile = name
		} else if slices.Index(r.own, "--profile") == i-1 && i > 0 {
			where.Profile = option
		}
	}
	return lineage.Place{Namespace: r.project.Namespace(where, r.variable)}
}
