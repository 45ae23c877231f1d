package control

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
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/models"
)

// Draft stands for the draft where a version's number is asked for.
const Draft = -1

// maxDiffedFile is the size past which a diff says only that a file has changed.
const maxDiffedFile = 1 << 20

// Versions lists a pipeline's versions, newest first.
func (s *Service) Versions(ctx context.Context, project, name string, paging api.Paging) (api.List[api.Version], error) {
	d := s.read(ctx)
	return list(paging, func(page models.Page) ([]models.Version, error) {
		row, err := d.pipeline(project, name)
		if err != nil {
			return nil, err
		}
		return d.tx.Versions(row.ID, page)
	}, func(v *models.Version) (api.Version, int64) { return describeVersion(v), int64(v.Number) })
}

func describeVersion(v *models.Version) api.Version {
	return api.Version{Number: v.Number, Message: v.Message, Author: v.Author, CreatedAt: v.Created.Time()}
}

// stored finds a version whose files the server has: by number, the newest for 0, or the Draft.
func (d desk) stored(project, name string, number int) (def *definition, err error) {
	row, err := d.pipeline(project, name)
	switch {
	case err != nil:
	case number == Draft:
		def, err = d.draft(row)
	default:
		def, err = d.numbered(row, number)
	}
	if err == nil && def.version.Root != "" {
		return nil, api.Conflict("version %d ran in place in %s, so the server does not have its files", def.version.Number, def.version.Root)
	}
	return def, err
}

// Version gives a version with its source.
func (s *Service) Version(ctx context.Context, project, name string, number int) (api.Version, error) {
	def, err := s.read(ctx).stored(project, name, number)
	if err != nil {
		return api.Version{}, err
	}
	v := describeVersion(&def.version)
	source, err := s.o.Blobs.Read(def.version.Source)
	v.File, v.Source = def.File, string(source)
	return v, err
}

// Export gives the files of a version as they were applied, less the project's other pipelines.
func (s *Service) Export(ctx context.Context, project, name string, number int) (fs.FS, error) {
	_, manifest, err := s.read(ctx).manifestOf(project, name, number)
	return s.o.Blobs.Tree(manifest), err
}

func (d desk) manifestOf(project, name string, number int) (*definition, files.Manifest, error) {
	def, err := d.stored(project, name, number)
	if err != nil {
		return nil, nil, err
	}
	manifest, err := d.o.Blobs.Manifest(def.version.Tree)
	if err != nil {
		return nil, nil, err
	}
	manifest[def.File] = files.Entry{Digest: def.version.Source}
	return def, manifest, nil
}

// Diff compares two versions. By default to is the newest, and from the one before it.
func (s *Service) Diff(ctx context.Context, project, name string, from, to int) (result api.Diff, err error) {
	d := s.read(ctx)
	newer, after, err := d.manifestOf(project, name, to)
	if err != nil {
		return result, err
	}
	if from == 0 && to != Draft {
		from = max(newer.version.Number-1, 1)
	}
	older, before, err := d.manifestOf(project, name, from)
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
	return api.Diff{From: older.version.Number, To: newer.version.Number, Text: text.String()}, nil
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
		if contents[i] = content; len(content) > maxDiffedFile || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return fmt.Sprintf("The binary or large file %s changed\n", name), nil
		}
	}
	return string(diff.Diff("a/"+name, contents[0], "b/"+name, contents[1])), nil
}

// Release publishes an earlier version, or with number Draft the draft, as a new version.
func (s *Service) Release(ctx context.Context, actor, project, name, ifMatch string, number int, message string) (*api.Pipeline, error) {
	return s.changePipeline(ctx, project, name, ifMatch, func(d desk, row *models.Pipeline) error {
		switch number {
		case 0:
			if number = row.Version - 1; number < 1 {
				return api.Conflict("pipeline %q has no earlier version", name)
			}
		case row.Version:
			return api.Conflict("version %d is already the newest", number)
		}
		def, err := d.stored(project, name, number)
		if err != nil {
			return err
		}
		settings, err := d.settingsOf(project)
		if err != nil {
			return err
		}
		if err := fits(def.Pipeline, settings); err != nil {
			return api.Invalid("it no longer fits its project: %v", err)
		}
		if err := d.checkGrants(CallerOf(ctx), project, def.Pipeline, settings, false); err != nil {
			return err
		}
		if err := d.checkLinks(row, def.Pipeline); err != nil {
			return err
		}
		if err := d.noteChange(CallerOf(ctx), project); err != nil {
			return err
		}
		v := def.version
		if number != Draft {
			v.Message, row.RolledBack = fmt.Sprintf("Roll back to version %d", number), true
		}
		v.Number, v.Author, v.Message = row.Version+1, actor, cmp.Or(message, v.Message)
		if err := d.addVersion(row, def.Pipeline, v, settings); err != nil {
			return err
		}
		return d.revise(project)
	})
}
