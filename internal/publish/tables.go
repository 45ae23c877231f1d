package publish

import (
	"context"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
)

// Tables lists a connection's tables and columns, as far as the project's scripts and runs tell. It does not ask the database.
func (s *Service) Tables(ctx context.Context, project, connection string) ([]api.KnownTable, error) {
	tx := s.db.Read(ctx)
	snap, err := s.existingSnapshot(tx, project)
	if err != nil {
		return nil, err
	}
	granted, err := tx.Rows.GrantedObjects(project)
	if err != nil {
		return nil, err
	}
	loaded, _ := pipeline.Load(s.o.Blobs.Tree(snap.withDrafts()), pipeline.LoadOptions{
		Kinds: s.o.TaskTypes.Kinds(), Name: project, Profile: snap.project.Profile, Granted: projects.MergeShared(granted),
		TablesOf: pipeline.ConnectionName(connection),
	})
	settings, err := s.projects.Settings(tx, project)
	if err != nil {
		return nil, err
	}
	static := catalog.StaticPipeline{Def: &pipeline.Pipeline{Params: settings.Params}, Settings: settings}
	seen, err := s.catalog.SeenTables(tx, project, static, connection)
	if err != nil {
		return nil, err
	}
	return derive.Each(derive.Keys(derive.Overlay(loaded.Tables, seen)), func(name string) api.KnownTable {
		columns := slices.Concat(loaded.Tables[name], seen[name])
		slices.Sort(columns)
		return api.KnownTable{Name: name, Columns: slices.Compact(columns)}
	}), nil
}
