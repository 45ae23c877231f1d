package dbt

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Digests tell whether what a node is built from has been edited. They go by the names in its text, since
// dbt's own list of a node's macros grows while it runs. A name that only looks like a macro's costs a build, and misses none.
type Digests struct {
	m         *Manifest
	project   Project
	variables Variables
	// macros are those of the project and its packages, by each name that leads to them.
	macros map[string][]string
	// overrides is a digest of the macros that dbt calls by itself, and vars one of the files that set variables.
	overrides, vars string
	known           map[string]string
}

var (
	word       = regexp.MustCompile(`\w+`)
	envVarName = regexp.MustCompile(`env_var\(\s*\\?["']([^"'\\]+)`)
	// calledByDBT are the macros that it finds by their names, besides those that it has itself.
	calledByDBT = regexp.MustCompile(`^(materialization_\w+|get_incremental_\w+_sql|snapshot_\w+_strategy|ref|source|config|var)$`)
)

// Digests gives those of the manifest's nodes.
func (m *Manifest) Digests(project Project, variables Variables) *Digests {
	d := &Digests{m: m, project: project, variables: variables, macros: map[string][]string{}, known: map[string]string{}}
	builtIn := map[string]bool{}
	for id, macro := range m.Macros {
		name := macro.Name
		if _, dispatched, ok := strings.Cut(name, "__"); ok {
			name = dispatched
		}
		if macro.Package == "dbt" || macro.Package == "dbt_"+m.Metadata.Adapter {
			builtIn[name] = true
			continue
		}
		d.macros[name], d.macros[macro.Name] = append(d.macros[name], id), append(d.macros[macro.Name], id)
	}
	packages, _ := os.ReadDir(project.PackagesDir) // there may be none
	settings := []string{project.path("dbt_project.yml"), project.path("vars.yml")}
	for _, entry := range packages {
		settings = append(settings, filepath.Join(project.PackagesDir, entry.Name(), "dbt_project.yml"))
	}
	var text strings.Builder
	for _, file := range settings {
		content, _ := os.ReadFile(file) // only the first must exist
		text.Write(content)
	}
	d.vars = digestOf(text.String(), d.environment(text.String()))
	overrides := slices.DeleteFunc(derive.Keys(d.macros), func(name string) bool { return !builtIn[name] && !calledByDBT.MatchString(name) })
	d.overrides = d.ofJinja(strings.Join(overrides, " "))
	return d
}

func digestOf(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:4])
}

// Of gives a node's digest, or nothing if there is no such node.
func (d *Digests) Of(id string) string {
	n := d.m.Nodes[id]
	if known, ok := d.known[id]; ok || n == nil {
		return known
	}
	d.known[id] = ""
	var config map[string]json.RawMessage
	_ = json.Unmarshal(n.WrittenConfig, &config) // dbt writes its keys in no fixed order
	parts := []string{n.Relation, d.overrides, d.ofFile(n), d.ofJinja(fmt.Sprintf("%s\n%s\n%s", n.Raw, config, n.Columns))}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(n.DependsOn.Nodes))) {
		if parent := d.m.Nodes[id]; parent != nil && parent.Config.Materialized == "ephemeral" {
			parts = append(parts, d.Of(id))
		} else if parent != nil {
			parts = append(parts, parent.Relation)
		}
	}
	d.known[id] = digestOf(parts...)
	return d.known[id]
}

// ofFile reads a seed itself, since dbt knows a large one only by its path.
func (d *Digests) ofFile(n *Node) string {
	if n.Kind != "seed" {
		return string(n.Checksum)
	}
	file, err := os.Open(filepath.Join(d.project.path(n.RootPath), n.File))
	if err != nil {
		return string(n.Checksum)
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	_, _ = io.Copy(sum, file) // a part of it gives another digest
	return string(sum.Sum(nil))
}

// ofJinja is a digest of a text with the macros and the variables that it may use, however indirectly.
func (d *Digests) ofJinja(text string) string {
	texts, met := []string{text}, map[string]bool{}
	for i := 0; i < len(texts); i++ {
		for _, name := range word.FindAllString(texts[i], -1) {
			if met[name] {
				continue
			}
			met[name] = true
			for _, id := range slices.Compact(slices.Sorted(slices.Values(d.macros[name]))) {
				texts = append(texts, d.m.Macros[id].SQL)
			}
		}
	}
	texts = append(texts, d.environment(strings.Join(texts, "\n")))
	if met["var"] {
		texts = append(texts, d.vars)
	}
	return digestOf(texts...)
}

// environment gives the values of the variables that a text reads.
func (d *Digests) environment(text string) string {
	return strings.Join(derive.Each(envVarName.FindAllStringSubmatch(text, -1), func(match []string) string {
		return d.variables(match[1])
	}), "\x00")
}
