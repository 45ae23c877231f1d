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
	err := s.StoringFiles(ctx, func() (err error) {
		limited := &io.LimitedReader{R: content, N: api.MaxUploadBytes + 1}
		if row.Digest, err = s.o.Blobs.Put(refuseEnd{limited}); err != nil {
			return err
		}
		row.Size = api.MaxUploadBytes + 1 - limited.N
		return s.db.Write(ctx, func(tx txn.Tx) error {
			if err := s.projects.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
				return err
			}
			row.Updated = tx.Instant()
			tx.Rows.OnCommit(s.sweepSoon)
			return models.Put(tx.Rows, row)
		})
	})
	return describeUpload(*row), err
}

// refuseEnd fails at its limit, so that what was read is not stored as if it were whole.
type refuseEnd struct{ *io.LimitedReader }

func (r refuseEnd) Read(data []byte) (int, error) {
	if r.N == 0 {
		return 0, api.Invalid("the file exceeds the limit of %d GiB", api.MaxUploadBytes>>30)
	}
	return r.LimitedReader.Read(data)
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
		if rows, err := tx.Rows.Uploads(project, name); err != nil {
			return err
		} else if len(rows) == 0 {
			return api.NotFound("project %q has no upload %q", project, name)
		}
		tx.Rows.OnCommit(s.sweepSoon)
		if err := s.projects.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		return tx.Rows.DeleteUpload(project, name)
	})
}
