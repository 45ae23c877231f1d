// Package store finds, reads and replaces files: on this machine, over SSH, and in S3.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Schemes are those of the connections that hold files.
var Schemes = []string{"ssh", "sftp", "s3"}

// Store is a place that has files. It lasts no longer than the context that opened it.
type Store interface {
	Glob(pattern string) ([]string, error)
	Stat(name string) (fs.FileInfo, error)
	Open(name string) (io.ReadCloser, error)
	// Replace makes a file appear whole, with the content of another. It calls
	// commit before the step that others can see, and leaves nothing if it fails.
	Replace(name string, content *os.File, commit func() error) error
	Close() error
}

// Connect opens the store that a connection names.
func Connect(ctx context.Context, address *url.URL) (Store, error) {
	switch address.Scheme {
	case "ssh", "sftp":
		return dialSSH(ctx, address)
	case "s3":
		return dialS3(ctx, address)
	}
	return nil, fmt.Errorf("it is for %s, and files need one of %s", address.Scheme, strings.Join(Schemes, ", "))
}

// File is a match of a pattern.
type File struct {
	Name string
	fs.FileInfo
}

// Match finds the files and folders of a name or a pattern, in the order of their names.
// As in a shell, * passes over hidden files, which is how uploads under way are often named.
func Match(s Store, pattern string) (found []File, _ error) {
	info, err := s.Stat(pattern)
	switch {
	case err == nil: // its name may only look like a pattern
		return []File{{pattern, info}}, nil
	case errors.Is(err, fs.ErrPermission): // which Glob passes over
		return nil, fmt.Errorf("%s: %w", pattern, fs.ErrPermission)
	}
	names, err := s.Glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	slices.Sort(names)
	for _, name := range names {
		if strings.HasPrefix(filepath.Base(name), ".") && !strings.HasPrefix(filepath.Base(pattern), ".") {
			continue
		}
		info, err := s.Stat(name)
		if err == nil {
			found = append(found, File{name, info})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return found, nil
}

var globMarks = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// Files is Match for reading. A folder stands for the files in it, without the likes of Spark's _SUCCESS.
func Files(s Store, pattern string) (files []File, _ error) {
	found, err := Match(s, pattern)
	if err != nil {
		return nil, err
	}
	for _, match := range found {
		if !match.IsDir() {
			if path.Base(match.Name) != "_SUCCESS" {
				files = append(files, match)
			}
			continue
		}
		parts, err := Match(s, path.Join(globMarks.Replace(filepath.ToSlash(match.Name)), "*"))
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if strings.HasPrefix(filepath.Base(part.Name), "_") {
				continue
			} else if part.IsDir() {
				return nil, fmt.Errorf("%s has folders within it, such as %s; write a * for each level", match.Name, part.Name)
			}
			files = append(files, part)
		}
	}
	return files, nil
}
