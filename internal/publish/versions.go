package publish

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// maxDiffedFile is the size past which a diff says only that a file has changed.
const maxDiffedFile = 1 << 20

// Versions lists a pipeline's versions, newest first.
func (s *Service) Versions(ctx context.Context, project, name string, paging api.Paging) (api.List[api.Version], error) {
	tx := s.db.Read(ctx)
	return txn.List(paging, func(page models.Page) ([]models.Version, error) {
		row, err := s.projects.FindPipeline(tx, project, name)
		if err != nil {
			return nil, err
		}
		return tx.Rows.Versions(row.ID, page)
	}, func(v *models.Version) (api.Version, int64) { return describeVersion(v), int64(v.Number) })
}

func describeVersion(v *models.Version) api.Version {
	return api.Version{Number: v.Number, Message: v.Message, Author: v.Author, CreatedAt: v.Created.Time()}
}

// Version gives a version with its source.
func (s *Service) Version(ctx context.Context, project, name string, number int) (api.Version, error) {
	def, err := s.projects.StoredVersion(s.db.Read(ctx), project, name, number)
	if err != nil {
		return api.Version{}, err
	}
	v := describeVersion(&def.Version)
	source, err := s.o.Blobs.Read(def.Version.Source)
	v.File, v.Source = def.File, string(source)
	return v, err
}

// Export gives the files of a version as they were applied, less the project's other pipelines.
func (s *Service) Export(ctx context.Context, project, name string, number int) (fs.FS, error) {
	_, manifest, err := s.manifestOf(s.db.Read(ctx), project, name, number)
	return s.o.Blobs.Tree(manifest), err
}

func (s *Service) manifestOf(tx txn.Tx, project, name string, number int) (*projects.Definition, files.Manifest, error) {
	def, err := s.projects.StoredVersion(tx, project, name, number)
	if err != nil {
		return nil, nil, err
	}
	manifest, err := s.o.Blobs.Manifest(def.Version.Tree)
	if err != nil {
		return nil, nil, err
	}
	manifest[def.File] = files.Entry{Digest: def.Version.Source}
	return def, manifest, nil
}

// Diff compares two versions. By default to is the newest, and from the one before it.
func (s *Service) Diff(ctx context.Context, project, name string, from, to int) (result api.Diff, err error) {
	tx := s.db.Read(ctx)
	newer, after, err := s.manifestOf(tx, project, name, to)
	if err != nil {
		return result, err
	}
	if from == 0 && to != projects.Draft {
		from = max(newer.Version.Number-1, 1)
	}
	older, before, err := s.manifestOf(tx, project, name, from)
	if err != nil {
		return result, err
	}
	var text strings.Builder
	for _, file := range slices.Sorted(maps.Keys(derive.Overlay(before, after))) {
		if before[file] != after[file] {
			change, err := s.diffFile(file, before[file], after[file])
			if err != nil {
				return result, err
			}
			text.WriteString(change)
		}
	}
	return api.Diff{From: older.Version.Number, To: newer.Version.Number, Text: text.String()}, nil
}

func (s *Service) diffFile(name string, before, after files.Entry) (string, error) {
	if before.Digest == after.Digest {
		return fmt.Sprintf("The mode of %s changed from %s to %s\n", name, before.Mode(), after.Mode()), nil
	}
	var contents [2][]byte
	for i, digest := range []string{before.Digest, after.Digest} {
		if digest == "" {
			continue
		}
		content, err := s.o.Blobs.ReadHead(digest, maxDiffedFile+1)
		if err != nil {
			return "", err
		}
		contents[i] = content
		if len(content) > maxDiffedFile || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return fmt.Sprintf("The binary or large file %s changed\n", name), nil
		}
	}
	return string(diff.Diff("a/"+name, contents[0], "b/"+name, contents[1])), nil
}

// Release publishes an earlier version, or with number Draft the draft, as a new version.
func (s *Service) Release(ctx context.Context, actor, project, name, ifMatch string, number int, message string) (*api.Pipeline, error) {
	return s.changePipeline(ctx, project, name, ifMatch, func(tx txn.Tx, row *models.Pipeline) error {
		switch number {
		case 0:
			number = row.Version - 1
			if number < 1 {
				return api.Conflict("pipeline %q has no earlier version", name)
			}
		case row.Version:
			return api.Conflict("version %d is already the newest", number)
		}
		def, err := s.projects.StoredVersion(tx, project, name, number)
		if err != nil {
			return err
		}
		settings, err := s.projects.Settings(tx, project)
		if err != nil {
			return err
		}
		if err := fits(def.Pipeline, settings); err != nil {
			return api.Invalid("it no longer fits its project: %v", err)
		}
		if err := s.checkGrants(tx, auth.CallerOf(ctx), project, def.Pipeline, settings, false); err != nil {
			return err
		}
		if err := s.checkLinks(tx, row, def.Pipeline); err != nil {
			return err
		}
		if err := s.projects.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		v := def.Version
		if number != projects.Draft {
			v.Message, row.RolledBack = fmt.Sprintf("Roll back to version %d", number), true
		}
		v.Number, v.Author, v.Message = row.Version+1, actor, cmp.Or(message, v.Message)
		if err := s.addVersion(tx, row, def.Pipeline, v, settings); err != nil {
			return err
		}
		return s.revise(tx, project)
	})
}
