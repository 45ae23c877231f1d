// Package importer translates the projects of other schedulers into Tideway's
// format. It works in memory: nothing is written until a [Result] is saved.
package importer

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"testing/fstest"

	"github.com/tideway-dev/tideway/internal/importer/azkaban"
	"github.com/tideway-dev/tideway/internal/importer/dolphin"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Tool is a scheduler whose projects can be imported.
type Tool string

// The tools, as the command line and the API name them.
const (
	Azkaban          Tool = "azkaban"
	DolphinScheduler Tool = "dolphinscheduler"
)

var tools = map[Tool]struct {
	title     string
	translate func(map[string][]byte, draft.Mapping) *draft.Project
}{
	Azkaban:          {"Azkaban", azkaban.Translate},
	DolphinScheduler: {"DolphinScheduler", dolphin.Translate},
}

// Options say what an import is checked against, and what it adds to.
type Options struct {
	Kinds []pipeline.Kind
	// Name is the project's name when project.yaml gives none.
	Name string
	// Existing, if not nil, is the project that the import updates.
	Existing fs.FS
	// Mapping is a mapping file, by default the source's own. The existing project's fills its blanks.
	Mapping []byte
	// known fills what the mapping files leave blank.
	known *draft.Mapping
}

// Note is a line of the report.
type Note = draft.Note

// ReportFile and MappingFile are what an import adds to a project.
const (
	ReportFile  = draft.ReportFile
	MappingFile = draft.MappingFile
)

// Result is what an import changes in a project.
type Result struct {
	// Files are to be written, and Removed, which held pipelines that have moved, deleted.
	Files     fstest.MapFS `json:"-"`
	Removed   []string     `json:"-"`
	Pipelines []string     `json:"pipelines"`
	Notes     []Note       `json:"notes"`
}

// Import translates a source, which [Open] or os.DirFS gives. The pipelines of
// the result are valid. A fault in the source is a pipeline.Diagnostics error.
func Import(tool Tool, source fs.FS, o Options) (*Result, error) {
	if tools[tool].translate == nil {
		return nil, fmt.Errorf("cannot import from %q; choose %s or %s", tool, Azkaban, DolphinScheduler)
	}
	files, err := readAll(source)
	if err != nil {
		return nil, err
	}
	if own := files[MappingFile]; own != nil && o.Mapping == nil {
		o.Mapping = own.Data
	}
	delete(files, MappingFile)
	a := &assembly{Options: o, source: files}
	mapping, err := a.readExisting()
	if err != nil {
		return nil, err
	}
	if o.known != nil {
		mapping.Fill(*o.known)
	}
	contents := make(map[string][]byte, len(files))
	for name, file := range files {
		contents[name] = file.Data
	}
	a.Project = tools[tool].translate(contents, mapping)
	if len(a.Problems) > 0 {
		slices.SortStableFunc(a.Problems, func(a, b pipeline.Diagnostic) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
		return nil, a.Problems
	}
	result, err := a.assemble()
	if err != nil {
		return nil, err
	}
	for i, note := range a.Notes {
		if o.known != nil && files[note.File] != nil { // a database has no files
			a.Notes[i].File, a.Notes[i].Line = "database", 0
		}
	}
	result.Notes = sortNotes(a.Notes)
	result.Files[ReportFile] = textFile(report(tools[tool].title, result))
	return result, nil
}

// refuse returns a fault in one of the user's files.
func refuse(file string, line int, format string, args ...any) error {
	p := draft.NewProject()
	p.Refusef(draft.Origin{File: file, Line: line}, format, args...)
	return p.Problems
}
