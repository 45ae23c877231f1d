// Package draft holds a project while an importer writes it, with the notes
// for its report.
package draft

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Project is a project that is being written.
type Project struct {
	// Settings are the sections of project.yaml.
	Settings Map
	// Placeholders holds "section/name" for each setting that stands in for
	// what the source lacks, and so must not replace one that exists.
	Placeholders map[string]bool
	// Folders holds the parameters of each folder below the root.
	Folders   map[string]*Map
	Pipelines []*Pipeline
	// Copied lists the source's files that the project keeps.
	Copied []string
	// Generated holds the files that were text in the source.
	Generated map[string]string
	// Mapping is the mapping file, with a blank for each placeholder.
	Mapping Map

	Notes    []Note
	Problems pipeline.Diagnostics
	noted    map[Note]bool
}

// NewProject returns an empty project.
func NewProject() *Project {
	return &Project{Placeholders: map[string]bool{}, Generated: map[string]string{}, Folders: map[string]*Map{}, noted: map[Note]bool{}}
}

// Origin is a place in the source.
type Origin struct {
	File  string `json:"file"`
	Line  int    `json:"line,omitempty"`
	Place string `json:"place,omitempty" doc:"The workflow, task or key."`
}

// Where returns file:line, then the place.
func (o Origin) Where() string {
	text := o.File
	if o.Line > 0 {
		text += fmt.Sprint(":", o.Line)
	}
	return strings.TrimSuffix(text+", "+o.Place, ", ")
}

// NoteKind says what became of something in the source.
type NoteKind string

// The kinds of note, the most pressing first.
const (
	Untranslated NoteKind = "untranslated"
	Placeholder  NoteKind = "placeholder"
	Approximated NoteKind = "approximated"
	LeftOut      NoteKind = "left_out"
	Renamed      NoteKind = "renamed"
)

// Note is a line of the report.
type Note struct {
	Kind NoteKind `json:"kind" enum:"untranslated,placeholder,approximated,left_out,renamed"`
	Origin
	Message string `json:"message"`
}

// Notef adds a line to the report, once.
func (p *Project) Notef(kind NoteKind, at Origin, format string, args ...any) {
	if note := (Note{kind, at, fmt.Sprintf(format, args...)}); !p.noted[note] {
		p.noted[note], p.Notes = true, append(p.Notes, note)
	}
}

// Refusef records a fault in the source that stops the import.
func (p *Project) Refusef(at Origin, format string, args ...any) {
	message := strings.TrimPrefix(at.Place+": "+fmt.Sprintf(format, args...), ": ")
	if note := (Note{Origin: at, Message: message}); !p.noted[note] {
		p.noted[note] = true
		p.Problems = append(
			p.Problems,
			pipeline.Diagnostic{
				File:     at.File,
				Line:     max(at.Line, 1),
				Column:   1,
				Severity: pipeline.SeverityError,
				Rule:     "import",
				Message:  message,
			},
		)
	}
}

// Failf makes a task fail with the reason why it cannot be translated. What it
// was to do stays as a comment.
func (p *Project) Failf(t *Task, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	p.Notef(Untranslated, t.Origin, "%s", reason)
	if t.Kind == KindFail {
		return
	} else if t.Kind != "" {
		t.Comment += YAML(new(Map).Set(t.Kind, t.Options))
	}
	t.Kind, t.Options = KindFail, Text(pipeline.Escape("Not imported: "+reason))
}

// Files returns the pipelines by the paths of their files, with their tasks in order.
func (p *Project) Files() map[string]*Pipeline {
	files, taken := map[string]*Pipeline{}, map[string]bool{}
	for _, draft := range p.Pipelines {
		draft.sortTasks()
		stem := path.Join(draft.Dir, fileStem(draft.Name))
		name := stem
		for n := 2; taken[strings.ToLower(name)]; n++ { // some file systems ignore case
			name = fmt.Sprint(stem, "_", n)
		}
		taken[strings.ToLower(name)], files[name+".pipeline.yaml"] = true, draft
	}
	return files
}

// fileStem shortens a name to fit the 255 bytes of a file's, and keeps it from being hidden.
func fileStem(name string) string {
	return fmt.Sprintf("%.55s", cmp.Or(strings.TrimLeft(name, "."), "_"))
}

// Generate adds a file of a pipeline's task, and returns its path.
func (p *Project) Generate(pipeline, task, extension, content string) string {
	stem := path.Join("config", fileStem(pipeline), fileStem(task))
	for strings.HasSuffix(stem, ".pipeline") || p.Generated[stem+extension] != "" {
		stem += "_"
	}
	p.Generated[stem+extension] = strings.TrimRight(content, "\n") + "\n"
	return stem + extension
}
