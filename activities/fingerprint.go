package activities

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Fingerprint digests what a task renders, with secrets by name only. It is empty if that would not
// show every change: the task has no lineage of its own, takes files from elsewhere, or does not render.
func (r Registry) Fingerprint(spec api.Spec, source pipeline.Source, files fs.FS) string {
	def := spec.Task
	if len(def.Resources) > 0 || def.Foreach != nil || !r.HasStaticLineage(def) {
		return ""
	}
	spec.Inputs.Preview, spec.Inputs.Attempt = true, 1
	t := &Task{Scope: pipeline.NewScope(spec.Inputs, source, nil), Spec: &spec, files: files, privateDir: "PRIVATE", secrets: &masker{}}
	t.Ref = api.Ref{Task: def.Name}
	planned, err := r.plan(t)
	if err != nil {
		return ""
	}
	stated := pipeline.Task{Kind: def.Kind, Options: def.Options, Dir: def.Dir, Reads: def.Reads, Writes: def.Writes}
	shown := api.Rendered{Text: planned.Preview}
	sum := sha256.New()
	if !r.ShowsAllItUses(def) { // a program is given every parameter, and may run a file of the project
		if shown.Params, err = t.Params(); err != nil {
			return ""
		}
		if shown.Env, err = t.variables(); err != nil {
			return ""
		}
		if err := addNamedFiles(sum, files, path.Join(spec.Folder, string(def.Dir)), planned.Preview); err != nil {
			return ""
		}
	}
	err = json.NewEncoder(sum).Encode(struct {
		Task        *pipeline.Task
		Rendered    api.Rendered
		Environment pipeline.Environment
		Root        string
		Connections []string
	}{&stated, shown, spec.Environment, spec.Root, t.ConnectionsRead()})
	if err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// addNamedFiles adds the scripts in a folder of the project that the words of a command name.
func addNamedFiles(sum io.Writer, files fs.FS, dir, command string) error {
	const largestScript = 1 << 20
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'=;<|&(),", r) }) {
		name := path.Join(dir, word)
		info, err := fs.Stat(files, name)
		if err != nil || !info.Mode().IsRegular() || info.Size() > largestScript {
			continue
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		if _, err := sum.Write(data); err != nil {
			return err
		}
	}
	return nil
}
