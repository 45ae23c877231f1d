package publish

import (
	"context"
	"io/fs"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/importer"
)

// Import translates another scheduler's project and applies it on top of what
// the named project holds, all or nothing.
func (s *Service) Import(
	ctx context.Context, actor, name string, tool importer.Tool, source fs.FS, o api.ApplyOptions,
) (applied *api.Applied, result *importer.Result, err error) {
	err = s.changeProject(ctx, name, func(snap snapshot) error {
		options := importer.Options{Kinds: s.o.TaskTypes.Kinds(), Name: name, Existing: s.o.Blobs.Tree(snap.files)}
		result, err = importer.Import(tool, source, options)
		if err != nil {
			return api.OfFiles(err)
		}
		applied, err = s.applyEdits(ctx, actor, snap, edits{written: result.Files, removed: result.Removed}, o)
		return err
	})
	return applied, result, err
}
