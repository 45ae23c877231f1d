package activities

import (
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// WithNodes marks a type whose attempts do several pieces of work, which it reports
// with [Attempt.NoteNodes] and in its evidence. It must heed a repair's [api.MemoOnlyNodes] and [api.MemoRedoNodes].
func (t Type) WithNodes() Type {
	t.hasNodes = true
	return t
}

// HasNodes reports whether a task's type is marked as [Type.WithNodes].
func (r Registry) HasNodes(t *pipeline.Task) bool { return r.types[t.Kind].hasNodes }

// NoteNodes tells the server how some nodes now stand.
func (a *Attempt) NoteNodes(nodes []api.Node) error {
	const nodesInOneNote, longestError, longestLog = 100, 1000, 16 << 10
	storable := func(text string, limit int) string {
		return phrase.Clip(strings.ReplaceAll(a.Mask(text), "\x00", ""), limit)
	}
	for batch := range slices.Chunk(slices.Clone(nodes), nodesInOneNote) {
		for i := range batch {
			batch[i].Error, batch[i].Log = storable(batch[i].Error, longestError), storable(batch[i].Log, longestLog)
		}
		if err := a.Note(api.Note{Nodes: batch}); err != nil {
			return err
		}
	}
	return nil
}

// Overwritten names the tables and views of the task's earlier attempts that others have written since one of those began.
func (a *Attempt) Overwritten(since time.Time) ([]string, error) {
	found, err := a.lookup(api.SubjectOverwritten, since.Format(time.RFC3339Nano))
	return found.Overwritten, err
}

// Repeat calls look now and then, and once more in the returned function.
func (a *Attempt) Repeat(look func()) (finish func()) {
	stop := every(progressInterval/2, look)
	return func() {
		stop()
		look()
	}
}
