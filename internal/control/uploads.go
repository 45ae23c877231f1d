package control

import (
	"context"
	"io"
	"io/fs"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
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
	if _, err := s.read(ctx).project(project); err != nil {
		return api.Upload{}, err
	}
	row := &models.Upload{Project: project, Path: name, Actor: actor}
	err := s.storingFiles(ctx, func() (err error) {
		limited := &io.LimitedReader{R: content, N: api.MaxUploadBytes + 1}
		if row.Digest, err = s.o.Blobs.Put(refuseEnd{limited}); err != nil {
			return err
		}
		row.Size = api.MaxUploadBytes + 1 - limited.N
		return s.write(ctx, func(d desk) error {
			if err := d.noteChange(CallerOf(ctx), project); err != nil {
				return err
			}
			row.Updated = d.instant()
			d.tx.OnCommit(s.sweepSoon)
			return models.Put(d.tx, row)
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
	d := s.read(ctx)
	if _, err := d.project(project); err != nil {
		return nil, err
	}
	rows, err := d.tx.Uploads(project)
	return derive.Each(rows, describeUpload), err
}

// DeleteUpload removes an upload from later runs.
func (s *Service) DeleteUpload(ctx context.Context, project, name string) error {
	return s.write(ctx, func(d desk) error {
		if rows, err := d.tx.Uploads(project, name); err != nil {
			return err
		} else if len(rows) == 0 {
			return api.NotFound("project %q has no upload %q", project, name)
		}
		d.tx.OnCommit(s.sweepSoon)
		if err := d.noteChange(CallerOf(ctx), project); err != nil {
			return err
		}
		return d.tx.DeleteUpload(project, name)
	})
}
