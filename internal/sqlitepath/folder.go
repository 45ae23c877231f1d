// Package sqlitepath decides which SQLite files a project may open. It imports no driver.
package sqlitepath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Folder says where a project's SQLite files may be.
type Folder struct {
	// Dir is where a relative path starts. Such a path cannot leave it.
	Dir string
	// Reserved are Tideway's own files and folders, which no path may name, unless within Dir.
	Reserved []string
}

// Locate gives the absolute path of a SQLite file, or says why the project may not use it.
func (f Folder) Locate(name string) (string, error) {
	if strings.Contains(name, "\x00") {
		return "", errors.New("the path of its SQLite file holds a NUL character")
	}
	path := filepath.FromSlash(name)
	relative := !filepath.IsAbs(path)
	path = filepath.Clean(path)
	if relative {
		path = filepath.Join(f.Dir, path)
	}
	target := followLinks(path, 0)
	if f.Dir != "" && within(target, followLinks(f.Dir, 0)) {
		return path, nil
	}
	if relative {
		return "", fmt.Errorf(
			"the SQLite path %q leads out of the project's folder; name a file that is kept elsewhere by its absolute path",
			name,
		)
	}
	for _, reserved := range f.Reserved {
		reserved = followLinks(reserved, 0)
		if within(target, reserved) || strings.HasPrefix(target, reserved+"-") && filepath.Ext(reserved) != "" { // or its journal
			return "", fmt.Errorf(
				"the SQLite path %q is among Tideway's own files or another project's; keep a shared file outside the data folder",
				name,
			)
		}
	}
	return path, nil
}

func within(path, folder string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}

// followLinks gives the path at which a file is, or would be made.
func followLinks(path string, followed int) string {
	const mostLinks = 40 // a loop, which opening the file reports
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		return target
	}
	dir, base := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	if !errors.Is(err, fs.ErrNotExist) || dir == "" || followed > mostLinks {
		return path
	}
	dir = followLinks(dir, followed)
	link, err := os.Readlink(filepath.Join(dir, base))
	if err != nil {
		return filepath.Join(dir, base)
	}
	if !filepath.IsAbs(link) {
		link = dir + string(filepath.Separator) + link // Join would apply a ".." before the links in front of it
	}
	return followLinks(link, followed+1)
}
