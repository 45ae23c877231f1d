package tasks

import (
	"context"
	"fmt"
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
		FullRefresh: r.refreshes(), Asked: r.progress.Asked, Varies: r.varies || r.selectsByState(),
	}
	if r.connection != "" {
		ctx, cancel := context.WithTimeout(ctx, describeTime)
		defer cancel()
		if db, err := openDatabase(ctx, a, r.connection); err == nil { // the catalogue only adds detail
			defer db.close()
			invocation.Describe = func(relation string) map[string]lineage.Described {
				return db.describe(ctx, sqlparse.Analyze("SELECT 1 FROM "+relation, db.Dialect(), nil), invocation.Place)
			}
		}
	}
	a.Evidence.Nodes, a.Evidence.SomeNodes = invocation.Evidence(), r.memory.Passes != nil
	a.Evidence.Unbuilt = invocation.Unbuilt()
}

func (r *dbtRun) refreshes() bool {
	return r.fullRefresh || strings.EqualFold(r.variable("DBT_FULL_REFRESH"), "true")
}

// checkDatabaseLasts refuses a DuckDB file in the run's own folder, if a node counts on the rows of earlier runs.
func (r *dbtRun) checkDatabaseLasts(manifest *dbt.Manifest) error {
	if manifest == nil || r.address != nil || r.a.Spec.Root != "" {
		return nil
	}
	file := r.project.RelativeFile(r.whereabouts(manifest), r.variable)
	if file == "" {
		return nil
	}
	const advice = "the DuckDB file %s is in the run's own folder, so each run starts without the last one's tables; " +
		"give the profile an absolute path on the worker"
	for _, result := range r.progress.Results {
		if n := manifest.Nodes[result.ID]; n != nil && n.KeepsRows(r.refreshes()) {
			return fmt.Errorf("%s %s would lose its earlier rows: "+advice, n.Kind, result.Name, file)
		}
	}
	r.a.Logf("Only this run's tasks will find these tables: "+advice+".", file)
	return nil
}

// place is the database that dbt worked in.
func (r *dbtRun) place(manifest *dbt.Manifest) lineage.Place {
	if r.address != nil {
		return lineage.PlaceOf(r.address)
	}
	return lineage.Place{Namespace: r.project.Namespace(r.whereabouts(manifest), r.variable)}
}

func (r *dbtRun) whereabouts(manifest *dbt.Manifest) dbt.Whereabouts {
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
	return where
}
