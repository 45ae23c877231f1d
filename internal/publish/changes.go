package publish

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// changesBetween lists the names whose values differ.
func changesBetween[Value any](kind api.Part, before, after map[string]Value, same func(a, b Value) bool) (changes []api.ChangedPart) {
	for _, name := range derive.Keys(derive.Overlay(before, after)) {
		old, had := before[name]
		fresh, has := after[name]
		switch {
		case !had:
			changes = append(changes, api.ChangedPart{Kind: kind, Name: name, Change: api.Created})
		case !has:
			changes = append(changes, api.ChangedPart{Kind: kind, Name: name, Change: api.Deleted})
		case !same(old, fresh):
			changes = append(changes, api.ChangedPart{Kind: kind, Name: name, Change: api.Updated})
		}
	}
	return changes
}

// changedFiles lists the files, other than pipelines', that a release changes: for the
// project, or for a pipeline whose rollback it ends.
func (s *Service) changedFiles(r release) ([]api.ChangedPart, error) {
	if !r.base.exists() || r.Draft {
		return nil, nil
	}
	same := func(a, b files.Entry) bool { return a == b }
	changes := changesBetween(api.PartFile, r.base.files, r.files, same)
	resources := maps.Clone(r.files)
	maps.DeleteFunc(resources, func(file string, _ files.Entry) bool { return !isResource(file) })
	for _, name := range derive.Keys(r.base.rolledBack) {
		if r.loaded.Pipeline(name) == nil || r.rolledBack[name] {
			continue
		}
		own, err := s.o.Blobs.Manifest(r.base.rolledBack[name].Version.Files)
		if err != nil {
			return nil, err
		}
		changes = append(changes, changesBetween(api.PartFile, own, resources, same)...)
	}
	listed := map[string]bool{r.Entry: true}
	return slices.DeleteFunc(changes, func(c api.ChangedPart) bool {
		again := listed[c.Name]
		listed[c.Name] = true
		return again || pipeline.IsPipelineFile(c.Name)
	}), nil
}

// changedSettings lists what a release changes in a project's own settings, and in the secrets typed into them.
func (p publication) changedSettings(settings pipeline.Settings) ([]api.ChangedPart, error) {
	var changes []api.ChangedPart
	if !p.inPlace() {
		profiles := func(name string) map[string]bool {
			if name == "" {
				return nil
			}
			return map[string]bool{name: true}
		}
		changes = changesBetween(api.PartProfile, profiles(p.row.Profile), profiles(p.Profile), func(_, _ bool) bool { return true })
	}
	var retyped [][]byte
	for word, value := range p.passwords {
		stored, err := p.s.projects.SecretValue(p.tx, p.row.Name, word)
		if err != nil && !api.Refused(err) {
			return nil, err
		}
		if value != "" && stored != value {
			retyped = append(retyped, []byte(word))
		}
	}
	before, err := settingsByName(p.row.Settings)
	if err != nil {
		return nil, err
	}
	after, err := settingsByName(settings)
	if err != nil {
		return nil, err
	}
	return append(changes, changesBetween(api.PartSetting, before, after, func(a, b json.RawMessage) bool {
		return bytes.Equal(a, b) && !slices.ContainsFunc(retyped, func(word []byte) bool { return bytes.Contains(b, word) })
	})...), nil
}

// settingsByName gives each setting under a name such as connections.dw.
func settingsByName(settings pipeline.Settings) (map[string]json.RawMessage, error) {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	var sections map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &sections); err != nil {
		return nil, err
	}
	named := map[string]json.RawMessage{}
	for section, value := range sections {
		var entries map[string]json.RawMessage
		if json.Unmarshal(value, &entries) != nil { // it is one setting, such as a list
			named[section] = value
		}
		for name, entry := range entries {
			named[section+"."+name] = entry
		}
	}
	return named, nil
}
