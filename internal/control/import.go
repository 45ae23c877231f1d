package control

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"strconv"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/importer"
)

// Import translates another scheduler's project and applies it on top of what
// the named project holds, all or nothing.
func (s *Service) Import(ctx context.Context, actor, name string, tool importer.Tool, source fs.FS, o api.ApplyOptions) (*api.Applied, *importer.Result, error) {
	row, manifest, _, err := s.read(ctx).projectFiles(name, "")
	if api.StatusOf(err) == http.StatusNotFound {
		manifest = files.Manifest{}
	} else if err != nil {
		return nil, nil, err
	} else if o.Profile = row.Profile; o.IfMatch == "" { // so that a change made meanwhile is not undone
		o.IfMatch = strconv.Quote(strconv.FormatInt(row.Revision, 10))
	}
	result, err := importer.Import(tool, source, importer.Options{Kinds: s.kinds, Name: name, Existing: s.o.Blobs.Tree(maps.Clone(manifest))})
	if err != nil {
		return nil, nil, api.OfFiles(err)
	}
	for _, file := range result.Removed {
		delete(manifest, file)
	}
	for file := range result.Files {
		var putErr error
		manifest[file], putErr = s.o.Blobs.PutFile(result.Files, file)
		err = errors.Join(err, putErr)
	}
	if err != nil {
		return nil, nil, err
	}
	applied, err := s.Apply(ctx, actor, name, s.o.Blobs.Tree(manifest), o)
	return applied, result, err
}
