package publish

import (
	"bytes"
	"encoding/json"
	"fmt"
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
	if !r.base.exists() || r.options.Draft {
		return nil, nil
	}
	same := func(a, b files.Entry) bool { return a == b }
	changes := changesBetween(api.PartFile, r.base.files, r.files, same)
	resources := resourcesIn(r.files)
	for _, name := range derive.Keys(r.base.rolledBack) {
		if r.loaded.Pipeline(name) == nil || r.rolledBack[name] {
			continue
		}
		own, err := s.o.Blobs.Manifest(r.base.rolledBack[name].Version.Files)
		if err != nil {
			return nil, fmt.Errorf("list the files of pipeline %s: %w", name, err)
		}
		changes = append(changes, changesBetween(api.PartFile, own, resources, same)...)
	}
	listed := map[string]bool{r.options.Entry: true}
	return slices.DeleteFunc(changes, func(change api.ChangedPart) bool {
		repeated := listed[change.Name]
		listed[change.Name] = true
		return repeated || pipeline.IsPipelineFile(change.Name)
	}), nil
}

// changedSettings lists what a release changes in a project's own settings, and in the secrets typed into them.
func (p publication) changedSettings(settings pipeline.Settings) ([]api.ChangedPart, error) {
	newPasswords, err := p.changedPasswords()
	if err != nil {
		return nil, err
	}
	before, err := settingsByName(p.project.Settings)
	if err != nil {
		return nil, err
	}
	after, err := settingsByName(settings)
	if err != nil {
		return nil, err
	}
	same := func(a, b json.RawMessage) bool {
		return bytes.Equal(a, b) && !slices.ContainsFunc(newPasswords, func(word string) bool { return bytes.Contains(b, []byte(word)) })
	}
	return append(p.changedProfile(), changesBetween(api.PartSetting, before, after, same)...), nil
}

// changedProfile lists the profile that a release leaves, and the one that it takes.
func (p publication) changedProfile() []api.ChangedPart {
	if p.release.inPlace() {
		return nil
	}
	before := map[string]bool{p.project.Profile: true}
	after := map[string]bool{p.release.options.Profile: true}
	delete(before, "")
	delete(after, "")
	return changesBetween(api.PartProfile, before, after, func(a, b bool) bool { return a == b })
}

// changedPasswords lists the words that stand for typed secrets whose values the release changes.
func (p publication) changedPasswords() ([]string, error) {
	var words []string
	for word, value := range p.release.passwords {
		stored, err := p.s.projects.SecretValue(p.tx, p.project.Name, word)
		if err != nil && !api.Refused(err) {
			return nil, err
		}
		if value != "" && stored != value {
			words = append(words, word)
		}
	}
	return words, nil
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
