package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/s3"
)

// inS3 shows a bucket as folders of files.
type inS3 struct {
	bucket *s3.Bucket
	ctx    context.Context
	// listed is what Glob has seen, which spares Stat a request for each match.
	listed map[string]s3.Entry
}

func dialS3(ctx context.Context, address *url.URL) (Store, error) {
	bucket, err := s3.Connect(ctx, address)
	if err != nil {
		return nil, err
	}
	return inS3{bucket, ctx, map[string]s3.Entry{}}, nil
}

func keyOf(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

func (inS3) Close() error { return nil }

// Glob lists one level at a time, from the part before each pattern, so that it never lists a whole bucket.
func (s inS3) Glob(pattern string) ([]string, error) {
	found := []string{""}
	levels := strings.Split(keyOf(pattern), "/")
	for i, level := range levels {
		literal := strings.IndexAny(level+"*", `*?[\`)
		if literal == len(level) {
			found = derive.Each(found, func(dir string) string { return path.Join(dir, level) })
			continue
		}
		var matches []string
		for _, dir := range found {
			entries, err := s.bucket.Entries(s.ctx, strings.TrimPrefix(dir+"/", "/")+level[:literal], 0)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				ok, err := path.Match(level, path.Base(entry.Key))
				if err != nil {
					return nil, err
				} else if _, seen := s.listed[entry.Key]; ok && entry.Key != dir && (entry.Folder || i == len(levels)-1) {
					if !seen || !entry.Folder {
						s.listed[entry.Key] = entry
					}
					matches = append(matches, entry.Key)
				}
			}
		}
		found = matches
	}
	return found, nil
}

func (s inS3) Stat(name string) (fs.FileInfo, error) {
	key := keyOf(name)
	if entry, ok := s.listed[key]; ok {
		return entryInfo{entry}, nil
	}
	entry, err := s.bucket.Head(s.ctx, key)
	if !errors.Is(err, fs.ErrNotExist) {
		return entryInfo{entry}, err
	}
	within, listErr := s.bucket.Entries(s.ctx, strings.TrimPrefix(key+"/", "/"), 1)
	if listErr != nil || len(within) == 0 {
		return nil, cmp.Or(listErr, err)
	}
	return entryInfo{s3.Entry{Key: key, Folder: true}}, nil
}

func (s inS3) Open(name string) (io.ReadCloser, error) {
	body, err := s.bucket.Download(s.ctx, keyOf(name))
	return download{body, func(err error) error {
		if err == nil || errors.Is(err, io.EOF) || s.ctx.Err() != nil {
			return err
		}
		return record.CutOff(err)
	}}, err
}

func (s inS3) Replace(name string, content *os.File, commit func() error) error {
	return s.bucket.Upload(s.ctx, keyOf(name), content, commit)
}

type entryInfo struct{ entry s3.Entry }

func (e entryInfo) Name() string       { return path.Base(e.entry.Key) }
func (e entryInfo) Size() int64        { return e.entry.Size }
func (e entryInfo) ModTime() time.Time { return e.entry.Modified }
func (e entryInfo) IsDir() bool        { return e.entry.Folder }
func (e entryInfo) Sys() any           { return nil }

func (e entryInfo) Mode() fs.FileMode {
	if e.entry.Folder {
		return fs.ModeDir
	}
	return 0
}
