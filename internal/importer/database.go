package importer

import (
	"testing/fstest"

	"github.com/tideway-dev/tideway/internal/importer/dolphin"
)

// StoredProject is a project in DolphinScheduler's own database.
type StoredProject = dolphin.StoredProject

// ImportStored translates one of the projects that [dolphin.ReadDatabase] gives.
func ImportStored(p StoredProject, o Options) (*Result, error) {
	source := fstest.MapFS{}
	for name, data := range p.Files {
		source[name] = &fstest.MapFile{Data: data}
	}
	o.Name, o.known = p.Name, &p.Known
	return Import(DolphinScheduler, source, o)
}
