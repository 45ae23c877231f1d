package projects

import (
	"io/fs"
	"os"
)

func (s *Service) Files(def *Definition) (fs.FS, error) {
	if def.Version.Root != "" {
		return os.DirFS(def.Version.Root), nil
	}
	manifest, err := s.o.Blobs.Manifest(def.Version.Files)
	return s.o.Blobs.Tree(manifest), err
}
