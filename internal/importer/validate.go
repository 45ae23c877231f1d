package importer

import (
	"path"
	"slices"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// reportedRules are the validator's warnings that a migration should know of.
var reportedRules = []string{"crlf", "bom", "shell-syntax", "schedule"}

// writeValid writes the definitions, and gives up whatever in them the format
// refuses, so that one odd task or schedule does not stop a whole import.
func (a *assembly) writeValid(r *Result) error {
	const rounds = 8 // giving up one thing can show a fault in another
	for round := 1; ; round++ {
		whole, err := a.write(r)
		if err != nil {
			return err
		}
		_, diagnostics := pipeline.Load(whole, pipeline.LoadOptions{Kinds: a.Kinds, Name: a.Name})
		m := mender{a, r, map[string]*document.Node{}, map[*draft.Task]bool{}}
		var faults, warnings pipeline.Diagnostics
		mended := false
		for _, d := range diagnostics {
			switch {
			case r.Files[d.File] == nil && d.File != ".": // not this import's
			case d.Severity == pipeline.SeverityError:
				faults, mended = append(faults, d), m.mend(d) || mended
			case slices.Contains(reportedRules, d.Rule):
				warnings = append(warnings, d)
			}
		}
		if len(faults) == 0 {
			for _, d := range warnings {
				a.Notef(draft.Approximated, draft.Origin{File: d.File, Line: d.Line}, "%s", d.Message)
			}
			return nil
		} else if !mended || round == rounds {
			return faults
		}
	}
}

// mender changes a draft after one round of validation.
type mender struct {
	*assembly
	result *Result
	roots  map[string]*document.Node
	failed map[*draft.Task]bool
}

// mend gives up the task, parameter or field that a fault is in, if it is in one.
func (m mender) mend(d pipeline.Diagnostic) bool {
	if !isDefinition(d.File) {
		return false
	} else if m.roots[d.File] == nil {
		m.roots[d.File], _ = document.Parse(d.File, m.result.Files[d.File].Data, pipeline.MaxFileBytes)
	}
	section, ok := entryAt(m.roots[d.File], d.Line)
	if !ok {
		return false
	}
	p, key := m.drafts[d.File], section.Key.Text
	switch param, isEntry := entryAt(section.Value, d.Line); {
	case key == "params" && isEntry:
		params, at := m.Folders[path.Dir(d.File)], draft.Origin{File: d.File, Place: param.Key.Text}
		if p != nil {
			params = &p.Params
		} else if d.File == projectFile {
			params = m.Settings.Section("params")
		}
		if !params.Has(param.Key.Text) { // then a person wrote it
			return false
		}
		params.Set(param.Key.Text, draft.Null{})
		m.Notef(
			draft.LeftOut,
			at,
			"the parameter must now be given at launch, since its value %s is not valid: %s",
			param.Value.Describe(),
			d.Message,
		)
		return true
	case p == nil || len(p.Tasks) > pipeline.MaxTasks:
		return false
	case key == "tasks":
		after, _ := slices.BinarySearchFunc(section.Value.Items, d.Line+1, func(n *document.Node, line int) int { return n.Line - line })
		m.failTask(p.Tasks[max(after-1, 0)], d.Message)
		return true
	case key == "defaults":
		for _, t := range p.Tasks {
			m.failTask(t, d.Message)
		}
		return true
	case p.Fields.Has(key):
		p.Fields.Delete(key)
		m.Notef(draft.LeftOut, p.Origin, "its %s is left out: %s", key, d.Message)
		return true
	}
	return false
}

// failTask gives up a task by one step in each round: to its plain form, to a
// failure, and to one without a condition or parameters.
func (m mender) failTask(t *draft.Task, reason string) {
	if m.failed[t] {
		return
	}
	m.failed[t] = true
	if t.FallBack() {
		m.Notef(draft.Approximated, t.Origin, "it is written as a plain %s task, since its first form was not valid: %s", t.Kind, reason)
		return
	} else if t.Kind == draft.KindFail {
		t.Comment += draft.YAML(draft.Fields("when", t.When).Add("params", &t.Params))
		t.When, t.Params = "", draft.Map{}
	}
	m.Failf(t, "%s", reason)
}

// entryAt returns the entry of a map that holds a line.
func entryAt(n *document.Node, line int) (found document.Entry, ok bool) {
	for i := 0; n != nil && i < len(n.Entries) && n.Entries[i].Key.Line <= line; i++ {
		found, ok = n.Entries[i], true
	}
	return found, ok
}
