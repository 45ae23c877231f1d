package pipeline

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/derive"
)

const (
	projectFileName = "project.yaml"
	paramsFileName  = "params.yaml"
	// DataMarker is the file by which a server's data folder is known.
	DataMarker = "tideway.lock"
)

var (
	pipelineSuffixes = []string{".pipeline.yaml", ".pipeline.yml", ".pipeline.json"}
	// ignoredNames are what tools leave in a folder; they are no part of a project.
	ignoredNames = []string{
		".git",
		".hg",
		".svn",
		".idea",
		".vscode",
		".venv",
		".tideway",
		"__pycache__",
		"__MACOSX",
		".DS_Store",
		"Thumbs.db",
	}
)

// IsPipelineFile reports whether a project's file holds a pipeline.
func IsPipelineFile(name string) bool {
	return !Ignored(path.Base(name)) &&
		slices.ContainsFunc(pipelineSuffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) })
}

// Ignored reports whether a file or folder of this name is some tool's litter,
// such as the companions that macOS and Emacs give a file.
func Ignored(base string) bool {
	return slices.Contains(ignoredNames, base) || strings.HasPrefix(base, "._") || strings.HasPrefix(base, ".#")
}

// ignoredFolder also covers a server's data folder, which holds secrets.
func ignoredFolder(files fs.FS, dir string) bool {
	return Ignored(path.Base(dir)) || exists(files, path.Join(dir, DataMarker))
}

// defaultName is the name of a pipeline whose file gives none.
func defaultName(file string) string {
	base := path.Base(file)
	base = strings.TrimSuffix(base, path.Ext(base))
	if kind := path.Ext(base); strings.EqualFold(kind, ".pipeline") {
		base = strings.TrimSuffix(base, kind)
	}
	return NameFrom(base, "pipeline")
}

// Locate returns the root of the project that a file or folder on disk belongs
// to, and the slash path to it from there, for LoadOptions.Entry. The entry is
// empty for the root itself and for its project.yaml.
func Locate(name string) (root, entry string, err error) {
	info, err := os.Stat(name)
	if err != nil {
		return "", "", err
	}
	target, err := filepath.Abs(name)
	if err != nil {
		return "", "", err
	}
	root = target
	if !info.IsDir() {
		root = filepath.Dir(target)
	}
	if base := filepath.Base(target); base == projectFileName || base == paramsFileName {
		target = root
	}
	for dir := root; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(filepath.Join(dir, projectFileName)); err == nil && !info.IsDir() {
			root = dir
			break
		} else if dir == filepath.Dir(dir) {
			break
		}
	}
	if target == root {
		return root, "", nil
	}
	entry, err = filepath.Rel(root, target)
	return root, filepath.ToSlash(entry), err
}

// ListFiles returns the slash paths of the files that a project holds, in
// order. It stops at the first limit that the project exceeds.
func ListFiles(files fs.FS) ([]string, error) {
	var names []string
	var size int64
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case !utf8.ValidString(name):
			return fmt.Errorf(notUTF8Message, name)
		case err != nil:
			return err
		case entry.IsDir() && name != "." && ignoredFolder(files, name):
			return fs.SkipDir
		case entry.IsDir() || Ignored(entry.Name()):
			return nil
		}
		info, err := fs.Stat(files, name) // a link counts as the file that it leads to
		if errors.Is(err, fs.ErrNotExist) && !IsPipelineFile(name) {
			return nil
		} else if err != nil || !info.Mode().IsRegular() {
			return err
		}
		names, size = append(names, name), size+info.Size()
		return checkLimits(name, len(names), size)
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

const notUTF8Message = "the name %q is not UTF-8; rename it"

// checkLimits judges a project's totals, to which a file has just been added.
func checkLimits(name string, files int, size int64) error {
	if files > MaxProjectFiles {
		return errors.New("the project exceeds the limit of 20,000 files")
	}
	if size > MaxProjectBytes {
		return fmt.Errorf("with %s, the project exceeds the limit of %d MiB", name, MaxProjectBytes>>20)
	}
	return nil
}

// ListUnignored is ListFiles without what the project's own ignore files name.
func ListUnignored(files fs.FS) ([]string, error) {
	selected, err := selectFiles(files, "")
	if err != nil {
		return nil, err
	}
	return derive.Keys(selected.names), nil
}

// findPipelineFiles lists the pipelines under dir, but not those of a project
// nested in it. It passes over what it cannot read.
func findPipelineFiles(files fs.FS, dir string) (names []string) {
	_ = fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error { // the callback returns no error
		switch {
		case err != nil || name == dir:
		case entry.IsDir() && (ignoredFolder(files, name) || exists(files, path.Join(name, projectFileName))):
			return fs.SkipDir
		case !entry.IsDir() && IsPipelineFile(name):
			names = append(names, name)
		}
		return nil
	})
	return names
}

func exists(files fs.FS, name string) bool {
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}

// readHead reads at most limit bytes of a file.
func readHead(files fs.FS, name string, limit int64) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return data, errors.Join(err, file.Close())
}

// inProject joins a path that an owner wrote to a folder of the project. It
// reports false for one that leads outside.
func inProject(dir, name string) (string, bool) {
	name = strings.ReplaceAll(name, `\`, "/")
	joined := path.Join(dir, name)
	hasDrive := len(name) > 2 && name[1:3] == ":/"
	return joined, !path.IsAbs(name) && !hasDrive && fs.ValidPath(joined)
}
