package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"time"

	pkgsftp "github.com/pkg/sftp"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sftp"
)

// cleanUpTime is how long the removal of a half-written file may take.
const cleanUpTime = 10 * time.Second

type overSSH struct {
	*sftp.Client
	ctx     context.Context
	address *url.URL
}

func dialSSH(ctx context.Context, address *url.URL) (Store, error) {
	client, err := sftp.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return overSSH{client, ctx, address}, nil
}

// diagnose marks an error as [record.ErrCutOff] if the session has gone with it.
func (s overSSH) diagnose(err error) error {
	if err == nil {
		return nil
	} else if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	} else if _, lost := s.Getwd(); lost != nil {
		return record.CutOff(errors.New(err.Error())) // which may be io.EOF
	}
	return err
}

// Glob asks whether the session has lasted, since the library takes a folder that it could not list for an empty one.
func (s overSSH) Glob(pattern string) ([]string, error) {
	names, err := s.Client.Glob(pattern)
	if err == nil {
		_, err = s.Getwd()
	}
	return names, s.diagnose(err)
}

func (s overSSH) Open(name string) (io.ReadCloser, error) {
	file, err := s.Client.Open(name)
	if err != nil {
		return nil, s.diagnose(err)
	}
	return download{file, s.diagnose}, nil
}

// download is a remote file, whose failures are diagnosed, and whose end may be one.
type download struct {
	io.ReadCloser
	diagnose func(error) error
}

func (d download) Read(out []byte) (int, error) {
	n, err := d.ReadCloser.Read(out)
	return n, d.diagnose(err)
}

func (s overSSH) Replace(name string, content *os.File, commit func() error) error {
	committing := false
	err := replaceByRename(s, name, content, func() error {
		committing = true
		return commit()
	})
	if err = s.diagnose(err); committing && errors.Is(err, record.ErrCutOff) {
		return fmt.Errorf("%s, so whether the file was replaced is unknown", err.Error())
	}
	return err
}

func (s overSSH) mkdirAll(dir string) error { return s.MkdirAll(dir) }

func (s overSSH) create(name string, mode fs.FileMode, content io.Reader) error {
	file, err := s.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	return fill(upload{file}, mode, content, func() error {
		if _, ok := s.HasExtension("fsync@openssh.com"); ok {
			return file.Sync()
		}
		return nil
	})
}

// upload keeps many writes in flight, so that a distant server is not asked a packet at a time.
type upload struct{ *pkgsftp.File }

func (u upload) ReadFrom(content io.Reader) (int64, error) {
	return u.ReadFromWithConcurrency(content, 0)
}

// rename replaces an older file only where the server can do that in one step.
func (s overSSH) rename(from, to string) error {
	if _, ok := s.HasExtension("posix-rename@openssh.com"); ok {
		return s.PosixRename(from, to)
	}
	if err := s.Rename(from, to); err != nil {
		return fmt.Errorf("rename to %s, which this server may refuse if the file exists: %w", to, err)
	}
	return nil
}

// remove connects again if need be, since a cancel ends the session.
func (s overSSH) remove(name string) error {
	if err := s.Remove(name); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), cleanUpTime)
	defer cancel()
	client, err := sftp.Dial(ctx, s.address)
	if err != nil {
		return err
	}
	return errors.Join(client.Remove(name), client.Close())
}
