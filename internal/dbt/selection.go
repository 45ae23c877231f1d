package dbt

import (
	"encoding/json"
	"maps"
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

// Outdated gives those of the built nodes that no longer stand: they or a node above them have been edited since,
// or their tables have been replaced by others.
func (d *Digests) Outdated(built map[string]string, overwritten func(*Node) bool) map[string]bool {
	var edited, gone []string
	for id, digest := range built {
		if n := d.m.Nodes[id]; d.Of(id) != digest {
			edited = append(edited, id)
		} else if n != nil && n.Relation != "" && overwritten(n) {
			gone = append(gone, id)
		}
	}
	outdated := d.m.below(edited, func(*Node) bool { return true })
	maps.Copy(outdated, d.m.below(gone, func(n *Node) bool { return n.Kind == "test" || n.Config.Materialized == "ephemeral" }))
	return outdated
}

// Pass is one call of dbt. If From is set, it builds the batches of microbatch models from that time on.
type Pass struct {
	Nodes []string
	From  string
}

// Passes divides the nodes that are left. By itself, dbt would build only the last few batches of a model
// that an earlier attempt left unfinished. Such a model has a call of its own, since the times hold for all in a call.
func (m *Manifest) Passes(left []string, unfinished map[string]string) (passes []Pass) {
	pending := slices.Clone(left)
	take := func(from string, wanted func(id string) bool) {
		nodes := slices.DeleteFunc(slices.Clone(pending), func(id string) bool { return !wanted(id) })
		if pending = slices.DeleteFunc(pending, wanted); len(nodes) > 0 {
			passes = append(passes, Pass{nodes, from})
		}
	}
	for len(pending) > 0 {
		batched := slices.DeleteFunc(slices.Clone(pending), func(id string) bool { return unfinished[id] == "" })
		held := m.below(batched, func(*Node) bool { return true })
		take("", func(id string) bool { return !held[id] })
		var children []string
		for _, id := range batched {
			children = append(children, m.Children[id]...)
		}
		later := m.below(children, func(*Node) bool { return true })
		if i := slices.IndexFunc(batched, func(id string) bool { return !later[id] }); i >= 0 {
			from := unfinished[batched[i]]
			take(from, func(id string) bool { return unfinished[id] == from && !later[id] })
		} else {
			take("", func(string) bool { return true })
		}
	}
	return passes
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
