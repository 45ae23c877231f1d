package importer

import (
	"errors"
	"os"
	"path"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Save writes the result into a folder, which it makes if need be.
func (r *Result) Save(dir string) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	for _, name := range derive.Keys(r.Files) {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(name, r.Files[name].Data, r.Files[name].Mode); err != nil {
			return err
		}
	}
	for _, name := range r.Removed {
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	return nil
}
