package importer

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v4"
)

// merge adds the entries of a fresh YAML file to one that a person may have
// edited, and keeps that one's comments. An entry of a section that both have
// is replaced only if it is blank or replaces, which may be nil, says so.
func merge(name string, edited, fresh []byte, replaces func(section, key string) bool) ([]byte, error) {
	if len(bytes.TrimSpace(fresh)) == 0 {
		return edited, nil
	}
	var old, added yaml.Node
	for target, data := range map[*yaml.Node][]byte{&old: edited, &added: fresh} {
		if err := yaml.Unmarshal(data, target); err != nil {
			return nil, refuse(name, 1, "%v", err)
		}
	}
	switch {
	case len(added.Content) == 0:
		return edited, nil
	case isBlank(&old) && !hasMap(&old):
		return fresh, nil
	case !hasMap(&old) || !hasMap(&added):
		return nil, refuse(name, 1, "the file must hold a map of keys and values")
	}
	changed := mergeEntries(old.Content[0], added.Content[0], func(section string, oldSection, newSection *yaml.Node) bool {
		if oldSection.Kind != yaml.MappingNode || newSection.Kind != yaml.MappingNode {
			return replace(oldSection, newSection, false)
		}
		return mergeEntries(oldSection, newSection, func(key string, oldValue, newValue *yaml.Node) bool {
			return replace(oldValue, newValue, replaces != nil && replaces(section, key))
		})
	})
	if !changed {
		return edited, nil
	}
	return yaml.Dump(&old, yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

func hasMap(file *yaml.Node) bool {
	return len(file.Content) > 0 && file.Content[0].Kind == yaml.MappingNode
}

// mergeEntries appends the entries that old lacks, and leaves the others to both.
// It reports whether anything changed.
func mergeEntries(old, added *yaml.Node, both func(key string, old, added *yaml.Node) bool) (changed bool) {
	values := map[string]*yaml.Node{}
	for entry := range slices.Chunk(old.Content, 2) {
		values[entry[0].Value] = entry[1]
	}
	for entry := range slices.Chunk(added.Content, 2) {
		if value := values[entry[0].Value]; value == nil {
			old.Content, changed = append(old.Content, entry...), true
		} else if both(entry[0].Value, value, entry[1]) {
			changed = true
		}
	}
	return changed
}

func replace(old, added *yaml.Node, always bool) bool {
	if same(old, added) || (!always && (!isBlank(old) || isBlank(added))) {
		return false
	}
	*old = *added
	return true
}

func same(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, same)
}

// isBlank reports whether nothing is filled in under a node.
func isBlank(n *yaml.Node) bool {
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey && !isBlank(child) {
			return false
		}
	}
	return n.Value == "" || n.ShortTag() == "!!null"
}
