// Package pyenv builds Python environments with uv, and keeps one for each set of requirements.
package pyenv

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/textfile"
)

// Spec says what an environment holds. Its paths are absolute.
type Spec struct {
	// Owner keeps apart those who must not share an environment, or who get other packages by the same names.
	Owner string
	// Root is where the relative paths of requirements start.
	Root             string
	Version          string
	Requirements     []string
	RequirementsFile string
	// Project is a folder with a pyproject.toml. Its dependencies are installed, and its own code is not.
	Project string
	// Script is a Python file with inline requirements.
	Script string
}

var (
	inlineBlock    = regexp.MustCompile(`(?m)^# /// script\r?\n(?:#(?: .*|\r)?\n)+?# ///\r?$`)
	requiresPython = regexp.MustCompile(`(?m)^# requires-python\s*=\s*["']([^"']+)["']`)
	// included is a line of a requirements file that names another, and localRequirement one that names a folder or an archive.
	included         = regexp.MustCompile(`(?m)^\s*(?:-r|-c|--requirement|--constraint)[ =]*([^\s#]+)`)
	localRequirement = regexp.MustCompile(
		`(?m)^\s*(?:(?:-e|--editable|-f|--find-links)[ =]*|[\w.\[\],-]+\s*@\s*)?(?:file:(?://)?)?((?:[./]|[\w-]+/)[^\s\[;#]*|[\w.-]+\.whl)`,
	)
	// localSource is the same in pyproject.toml, uv.lock and an inline block.
	localSource = regexp.MustCompile(`[{,]\s*(?:path|directory|editable)\s*=\s*["']([^"']+)["']`)
)

// Inline gives the block in which a script lists its requirements, as PEP 723 has it, or nothing.
func Inline(source []byte) string {
	return inlineBlock.FindString(textfile.Decode(source))
}

// fingerprint is a digest of all that decides an environment's contents.
type fingerprint struct {
	hash.Hash
	read map[string]bool
	// local says that a package comes from files, which may have changed under the same version.
	local bool
	// inline is the script's block.
	inline string
}

func (f *fingerprint) key() string { return hex.EncodeToString(f.Sum(nil)[:12]) }

func (f *fingerprint) add(label, text string) {
	_, _ = fmt.Fprintf(f, "%s %d %s\n", label, len(text), text)
}

func (s Spec) fingerprint() (*fingerprint, error) {
	f := &fingerprint{Hash: sha256.New(), read: map[string]bool{}}
	f.add("owner", s.Owner)
	f.add("version", s.Version)
	if err := f.addRequirements(strings.Join(s.Requirements, "\n"), s.Root, s.Root); err != nil {
		return nil, err
	}
	if s.RequirementsFile != "" {
		if err := f.addRequirementsFile(s.RequirementsFile, s.Root); err != nil {
			return nil, err
		}
	}
	if s.Project != "" {
		if err := f.addProject(s.Project); err != nil {
			return nil, err
		}
	}
	if s.Script == "" {
		return f, nil
	}
	source, err := os.ReadFile(s.Script)
	if err != nil {
		return nil, err
	}
	f.inline = Inline(source)
	return f, f.addTOML(f.inline, filepath.Dir(s.Script))
}

func (f *fingerprint) addRequirementsFile(file, root string) error {
	if f.read[file] {
		return nil
	}
	f.read[file] = true
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return f.addRequirements(textfile.Decode(data), filepath.Dir(file), root)
}

// addRequirements follows other files from dir, and local packages from root, as pip does.
func (f *fingerprint) addRequirements(text, dir, root string) error {
	f.add("requirements", text)
	for _, match := range included.FindAllStringSubmatch(text, -1) {
		if strings.Contains(match[1], "://") {
			continue
		}
		if err := f.addRequirementsFile(within(dir, match[1]), root); err != nil {
			return err
		}
	}
	for _, match := range localRequirement.FindAllStringSubmatch(text, -1) {
		if err := f.addTree(within(root, match[1])); err != nil {
			return err
		}
	}
	return nil
}

func (f *fingerprint) addProject(dir string) error {
	for _, name := range []string{"pyproject.toml", "uv.lock", "uv.toml", ".python-version"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil && (name == "pyproject.toml" || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		if err := f.addTOML(string(data), dir); err != nil {
			return err
		}
	}
	return nil
}

func (f *fingerprint) addTOML(text, dir string) error {
	f.add("toml", text)
	for _, match := range localSource.FindAllStringSubmatch(text, -1) {
		if source := within(dir, match[1]); source != dir {
			if err := f.addTree(source); err != nil {
				return err
			}
		}
	}
	return nil
}

// addTree adds a local package, without what building and importing it leave behind.
func (f *fingerprint) addTree(top string) error {
	f.local = true
	return filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // uv says so better
		}
		if err != nil {
			return err
		}
		name := entry.Name()
		left := name == "build" || name == "__pycache__" || strings.HasSuffix(name, ".egg-info") || strings.HasPrefix(name, ".")
		if entry.IsDir() && left && file != top {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		f.add("file", file[len(top):])
		_, err = io.Copy(f, content)
		return errors.Join(err, content.Close())
	})
}

func within(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}
