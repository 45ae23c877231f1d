package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/phrase"
)

type section struct {
	kind               draft.NoteKind
	title, explanation string
}

var sections = []section{
	{draft.Untranslated, "Not translated", "These tasks fail when they run, with the reason given here."},
	{draft.Placeholder, "To fill in", "Fill these in " + MappingFile + " and import again, or edit the project."},
	{draft.Approximated, "Approximated", "These behave a little differently."},
	{draft.LeftOut, "Left out", "These have no effect in the imported project."},
	{draft.Renamed, "Renamed", "Scripts and callers outside the project may still use the old names."},
}

func sortNotes(notes []Note) []Note {
	rank := func(n Note) int { return slices.IndexFunc(sections, func(s section) bool { return s.kind == n.Kind }) }
	slices.SortStableFunc(notes, func(a, b Note) int {
		return cmp.Or(
			rank(a)-rank(b),
			cmp.Compare(a.File, b.File),
			a.Line-b.Line,
			cmp.Compare(a.Place, b.Place),
			cmp.Compare(a.Message, b.Message),
		)
	})
	return append([]Note{}, notes...) // a list in JSON, even when empty
}

// Summary counts the pipelines and the notes of each kind, on one line.
func (r *Result) Summary() string {
	counts := []string{phrase.Count(len(r.Pipelines), "pipeline")}
	for _, s := range sections {
		if notes := r.notesOf(s.kind); len(notes) > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", len(notes), strings.ToLower(s.title)))
		}
	}
	return strings.Join(counts, ", ")
}

func (r *Result) notesOf(kind draft.NoteKind) []Note {
	return slices.DeleteFunc(slices.Clone(r.Notes), func(n Note) bool { return n.Kind != kind })
}

// markdown keeps text from the source from becoming a tag, a link or a new line.
var markdown = strings.NewReplacer(`\`, `\\`, "<", `\<`, "](", `]\(`, "*", `\*`, "`", "\\`", "\r", "", "\n", " ")

func report(tool string, r *Result) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Import from %s\n\n%s. No schedule fires until its pipeline is put online.\n", tool, r.Summary())
	for _, s := range sections {
		for i, note := range r.notesOf(s.kind) {
			if i == 0 {
				fmt.Fprintf(&out, "\n## %s\n\n%s\n\n", s.title, s.explanation)
			}
			fmt.Fprintf(&out, "- %s: %s\n", markdown.Replace(note.Where()), markdown.Replace(note.Message))
		}
	}
	return out.String()
}
