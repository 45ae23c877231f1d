package publish

import (
	"context"
	"io"
	"io/fs"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

func describeUpload(u models.Upload) api.Upload {
	return api.Upload{Path: u.Path, Size: u.Size, Digest: u.Digest, Actor: u.Actor, Updated: u.Updated.Time()}
}

// Upload stores a file for a project's tasks, in place of any at its path. Runs that have started keep the old one.
func (s *Service) Upload(ctx context.Context, actor, project, name string, content io.Reader) (api.Upload, error) {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, "\\\x00") {
		return api.Upload{}, api.Invalid("%q is not a path such as lib/job.jar", name)
	}
	if _, err := s.projects.FindProject(s.db.Read(ctx), project); err != nil {
		return api.Upload{}, err
	}
	row := &models.Upload{Project: project, Path: name, Actor: actor}
	err := s.StoringFiles(ctx, func() error {
		counted := &uploadReader{content: content}
		digest, err := s.o.Blobs.Put(counted)
		if err != nil {
			return err
		}
		row.Digest, row.Size = digest, counted.size
		return s.db.Write(ctx, func(tx txn.Tx) error {
			if err := s.projects.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
				return err
			}
			row.Updated = tx.Instant()
			tx.Rows.OnCommit(s.sweepSoon)
			return models.Put(tx.Rows, row)
		})
	})
	if err != nil {
		return api.Upload{}, err
	}
	return describeUpload(*row), nil
}

// uploadReader counts an upload's bytes. It fails past the limit, so that a part is not stored as if it were whole.
type uploadReader struct {
	content io.Reader
	size    int64
}

// Read implements [io.Reader].
func (r *uploadReader) Read(data []byte) (int, error) {
	n, err := r.content.Read(data)
	r.size += int64(n)
	if r.size > api.MaxUploadBytes {
		return 0, api.Invalid("the file exceeds the limit of %d GiB", api.MaxUploadBytes>>30)
	}
	return n, err
}

// Uploads lists a project's uploads.
func (s *Service) Uploads(ctx context.Context, project string) ([]api.Upload, error) {
	tx := s.db.Read(ctx)
	if _, err := s.projects.FindProject(tx, project); err != nil {
		return nil, err
	}
	rows, err := tx.Rows.Uploads(project)
	return derive.Each(rows, describeUpload), err
}

// DeleteUpload removes an upload from later runs.
func (s *Service) DeleteUpload(ctx context.Context, project, name string) error {
	return s.db.Write(ctx, func(tx txn.Tx) error {
		rows, err := tx.Rows.Uploads(project, name)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return api.NotFound("project %q has no upload %q", project, name)
		}
		tx.Rows.OnCommit(s.sweepSoon)
		if err := s.projects.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		return tx.Rows.DeleteUpload(project, name)
	})
}
