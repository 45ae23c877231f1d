package importer

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"
	"testing/fstest"

	"go.yaml.in/yaml/v4"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// assembly makes files of a draft.
type assembly struct {
	Options
	*draft.Project
	source fstest.MapFS
	// existing holds the definitions that the project already has.
	existing fstest.MapFS
	drafts   map[string]*draft.Pipeline
}

const (
	projectFile = "project.yaml"
	paramsFile  = "params.yaml"
)

func isDefinition(name string) bool {
	return pipeline.IsPipelineFile(name) || path.Base(name) == projectFile || path.Base(name) == paramsFile
}

func textFile(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text), Mode: 0o644} }

func (a *assembly) readExisting() (mapping draft.Mapping, err error) {
	a.existing = fstest.MapFS{MappingFile: textFile(""), projectFile: textFile("")}
	if a.Existing != nil {
		names, err := pipeline.ListFiles(a.Existing)
		for _, name := range names {
			if err == nil && (isDefinition(name) || name == MappingFile) {
				a.existing[name] = textFile("")
				a.existing[name].Data, err = fs.ReadFile(a.Existing, name)
			}
		}
		if err != nil {
			return mapping, err
		}
	}
	if err := decodeMapping(a.Options.Mapping, &mapping); err != nil { // by itself, so that the lines are its own
		return mapping, err
	}
	if a.Options.Mapping, err = merge(MappingFile, a.Options.Mapping, a.existing[MappingFile].Data, nil); err != nil {
		return mapping, err
	}
	return mapping, decodeMapping(a.Options.Mapping, &mapping)
}

func decodeMapping(data []byte, mapping *draft.Mapping) error {
	root, problems := document.Parse(MappingFile, data, pipeline.MaxFileBytes)
	if len(problems) > 0 {
		return refuse(MappingFile, problems[0].Line, "%s", problems[0].Message)
	} else if root.Kind == document.Null {
		return nil
	}
	if err := yaml.Load(data, mapping, yaml.WithKnownFields()); err != nil && !errors.Is(err, io.EOF) {
		return refuse(MappingFile, 1, "%v", err)
	}
	return nil
}

func (a *assembly) assemble() (*Result, error) {
	r := &Result{Files: fstest.MapFS{}}
	for _, name := range a.Copied {
		target := name
		if isDefinition(name) || name == ReportFile {
			target += ".original"
			a.Notef(draft.Renamed, draft.Origin{File: name}, "the file is now %s, since its name has a meaning here", target)
		}
		r.Files[target] = a.source[name]
	}
	for name, content := range a.Generated {
		r.Files[name] = textFile(content)
	}
	a.drafts = a.Files()
	for _, name := range derive.Keys(a.drafts) {
		r.Pipelines = append(r.Pipelines, a.drafts[name].Name)
	}
	a.settleExisting(r)
	if err := a.writeValid(r); err != nil {
		return nil, err
	}
	mapping, err := merge(MappingFile, a.Options.Mapping, []byte(draft.YAML(&a.Project.Mapping)), nil)
	if len(a.Options.Mapping) == 0 && len(mapping) > 0 {
		mapping = append([]byte(mappingHeader), mapping...)
	}
	if len(mapping) > 0 {
		r.Files[MappingFile] = textFile(string(mapping))
	}
	return r, err
}

const mappingHeader = "# Fill in the blanks and import again. Keep passwords out of this file: write ${secret:name}.\n"

// settleExisting removes the files of pipelines that are now written elsewhere,
// and spares those that hold a pipeline that this import lacks.
func (a *assembly) settleExisting(r *Result) {
	imported := map[string]bool{}
	for _, name := range r.Pipelines {
		imported[name] = true
	}
	for _, file := range derive.Keys(a.existing) {
		if !pipeline.IsPipelineFile(file) {
			continue
		}
		name := pipeline.NameIn(file, a.existing[file].Data)
		if p := a.drafts[file]; p == nil && imported[name] {
			r.Removed = append(r.Removed, file)
			a.Notef(draft.Renamed, draft.Origin{File: file}, "the file is removed, since the import writes the pipeline %q elsewhere", name)
			delete(a.existing, file)
		} else if p != nil && !imported[name] {
			other := file
			for a.drafts[other] != nil || a.existing[other] != nil {
				other = strings.TrimSuffix(other, ".pipeline.yaml") + "_.pipeline.yaml"
			}
			a.drafts[other] = p
			delete(a.drafts, file)
		}
	}
}

// write adds the definitions to r, and returns the whole project.
func (a *assembly) write(r *Result) (fstest.MapFS, error) {
	merged, err := merge(projectFile, a.existing[projectFile].Data, []byte(draft.YAML(a.Settings.Pruned())),
		func(section, name string) bool { return !a.Placeholders[section+"/"+name] })
	if err != nil {
		return nil, err
	}
	r.Files[projectFile] = textFile(cmp.Or(string(merged), "# Parameters, connections and schedules that the pipelines share go here.\n"))
	for dir, params := range a.Folders {
		if text := draft.YAML(new(draft.Map).Add("params", params)); text != "" {
			r.Files[path.Join(dir, paramsFile)] = textFile(text)
		}
	}
	for name, p := range a.drafts {
		r.Files[name] = textFile(p.YAML())
	}
	whole := maps.Clone(a.existing)
	maps.Copy(whole, r.Files)
	return whole, nil
}
