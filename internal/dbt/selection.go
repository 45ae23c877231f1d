package dbt

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Listed reads the ids of nodes from what `dbt ls --output json` printed.
func Listed(output string) (ids []string) {
	for line := range strings.Lines(output) {
		var node struct {
			ID string `json:"unique_id"`
		}
		if json.Unmarshal([]byte(line), &node) == nil && node.ID != "" {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// Rest is what an attempt knows of the work that is left to it.
type Rest struct {
	// Built has the digests that nodes had when earlier attempts built them.
	Built map[string]string
	// Only, if it is not empty, names the only nodes to build.
	Only []string
}

// Unchanged gives those of the built nodes that stand: neither they nor any node above them has been edited since.
func (m *Manifest) Unchanged(built map[string]string) map[string]string {
	var edited []string
	for id, digest := range built {
		if m.Digest(id) != digest {
			edited = append(edited, id)
		}
	}
	outdated, kept := m.below(edited, func(*Node) bool { return true }), map[string]string{}
	for id, digest := range built {
		if !outdated[id] {
			kept[id] = digest
		}
	}
	return kept
}

// below gives some nodes, and those that can be reached from them through nodes that pass a test.
func (m *Manifest) below(ids []string, through func(*Node) bool) map[string]bool {
	met := map[string]bool{}
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		if met[queue[0]] {
			continue
		}
		met[queue[0]] = true
		for _, id := range m.Children[queue[0]] {
			if child := m.Nodes[id]; child != nil && through(child) {
				queue = append(queue, id)
			}
		}
	}
	return met
}

// Left picks from the nodes that a command lists those that it has still to build.
func (m *Manifest) Left(command string, listed []string, rest Rest) []string {
	listed = slices.DeleteFunc(slices.Clone(listed), func(id string) bool { return m.Nodes[id] == nil || !runs(command, m.Nodes[id]) })
	// PostgreSQL and Redshift drop a table's views with it, so those are built again too.
	isView := func(n *Node) bool {
		return n.Kind == "model" && slices.Contains([]string{"view", "materialized_view", "ephemeral"}, n.Config.Materialized)
	}
	only := m.below(rest.Only, isView)
	left := slices.DeleteFunc(slices.Clone(listed), func(id string) bool { return rest.Built[id] != "" || len(only) > 0 && !only[id] })
	withViews := m.below(left, isView)
	return slices.DeleteFunc(listed, func(id string) bool { return !withViews[id] })
}

func runs(command string, n *Node) bool {
	if n.Config.Materialized == "ephemeral" {
		return false
	}
	switch command {
	case "build":
		return isWork(n.Kind)
	case "run":
		return n.Kind == "model"
	case "test":
		return n.Kind == "test" || n.Kind == "unit_test"
	}
	return n.Kind == command
}

// special are the characters that mean something in a selector.
var special = regexp.MustCompile(`[\s,+@:*?\[\]]`)

// Selectors gives a selector for each of some nodes that matches no other. dbt has none for an id.
func (m *Manifest) Selectors(ids []string) []string {
	// A name also selects all that lies in a folder of that name, with or without its package.
	matches := map[string]int{}
	for _, n := range m.Nodes {
		for end := 1; end <= len(n.FQN) && n.Kind != "source"; end++ {
			matches[strings.Join(n.FQN[:end], ".")]++
			matches[strings.Join(n.FQN[1:end], ".")]++
		}
	}
	selectors := make([]string, len(ids))
	for i, id := range ids {
		n := m.Nodes[id]
		name := strings.Join(n.FQN, ".")
		selectors[i] = "fqn:" + special.ReplaceAllString(name, "?")
		if matches[name] > 1 || special.MatchString(name) {
			file := special.ReplaceAllString(path.Base(strings.ReplaceAll(n.File, `\`, "/")), "?")
			selectors[i] += ",file:" + file + ",resource_type:" + n.Kind + ",package:" + n.Package
		}
	}
	return selectors
}
