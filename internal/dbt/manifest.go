package dbt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// The versions of the manifest that are understood: those of dbt 1.5 to 1.11.
const oldestManifest, newestManifest = 9, 12

// Manifest is dbt's description of a project.
type Manifest struct {
	Metadata struct {
		Schema  string `json:"dbt_schema_version"`
		Adapter string `json:"adapter_type"`
	}
	// Nodes also holds the sources and the unit tests.
	Nodes     map[string]*Node
	Sources   map[string]*Node
	UnitTests map[string]*Node `json:"unit_tests"`
	Functions map[string]*Node
	Macros    map[string]macro
	Children  map[string][]string `json:"child_map"`

	dir string
}

// Node is a model, a seed, a snapshot, a test or a source.
type Node struct {
	ID       string `json:"unique_id"`
	Name     string
	Kind     string `json:"resource_type"`
	Package  string `json:"package_name"`
	File     string `json:"original_file_path"`
	Path     string
	FQN      []string
	Version  json.RawMessage
	Language string
	// Relation is its table or view, as SQL names it.
	Relation string `json:"relation_name"`
	Raw      string `json:"raw_code"`
	Compiled string `json:"compiled_code"`
	Checksum json.RawMessage
	Columns  json.RawMessage
	// RootPath is the folder of a seed's package.
	RootPath  string `json:"root_path"`
	DependsOn struct {
		Nodes, Macros []string
	} `json:"depends_on"`
	Config struct {
		Materialized string
		Strategy     string          `json:"incremental_strategy"`
		UniqueKey    json.RawMessage `json:"unique_key"`
		FullRefresh  *bool           `json:"full_refresh"`
		Severity     string
		Delimiter    string
		PreHooks     []hook `json:"pre-hook"`
		PostHooks    []hook `json:"post-hook"`
	}
	// WrittenConfig is its configuration before any Jinja is rendered.
	WrittenConfig json.RawMessage `json:"unrendered_config"`
	// A test may be attached to a node, and to a column of it.
	Attached string `json:"attached_node"`
	Column   string `json:"column_name"`
	Test     struct {
		Name string
	} `json:"test_metadata"`
}

type macro struct {
	Name    string
	Package string `json:"package_name"`
	SQL     string `json:"macro_sql"`
}

type hook struct{ SQL string }

var manifestVersion = regexp.MustCompile(`/manifest/v(\d+)\.json$`)

// ReadManifest reads the manifest in a target folder.
func ReadManifest(targetDir string) (*Manifest, error) {
	data, err := os.ReadFile(filepath.Join(targetDir, "manifest.json"))
	if err != nil {
		return nil, fmt.Errorf("dbt left no manifest: %w", os.ErrNotExist)
	}
	m := &Manifest{dir: targetDir}
	err = json.Unmarshal(data, m)
	if _, oddField := errors.AsType[*json.UnmarshalTypeError](err); oddField { // adapters put what they like in a config
		err = nil
	}
	version := 0
	if match := manifestVersion.FindStringSubmatch(m.Metadata.Schema); match != nil {
		version, _ = strconv.Atoi(match[1]) // too many digits leave it unknown
	}
	if m.Metadata.Schema != "" && (version < oldestManifest || version > newestManifest) {
		return nil, fmt.Errorf("dbt's manifest is %s, and only v%d to v%d can be read", m.Metadata.Schema, oldestManifest, newestManifest)
	}
	if err != nil || m.Nodes == nil {
		return nil, fmt.Errorf("dbt's manifest cannot be read: %w", cmp.Or(err, errors.New("it has no nodes")))
	}
	maps.Copy(m.Nodes, m.Sources)
	maps.Copy(m.Nodes, m.UnitTests)
	maps.Copy(m.Nodes, m.Functions)
	maps.DeleteFunc(m.Nodes, func(_ string, n *Node) bool { return n == nil })
	return m, nil
}

// compiled gives a node's SQL. A dbt that was stopped has it only in a file.
func (m *Manifest) compiled(n *Node) string {
	if n.Compiled != "" {
		return n.Compiled
	}
	dir := filepath.Join(m.dir, "compiled", n.Package)
	for _, file := range []string{filepath.Join(dir, n.File), filepath.Join(dir, n.File, n.Path)} {
		if data, err := os.ReadFile(file); err == nil {
			return string(data)
		}
	}
	return ""
}

// parents lists the nodes with a relation that a node reads, also through ephemeral models.
func (m *Manifest) parents(n *Node) (found []*Node) {
	met := map[string]bool{}
	for queue := slices.Clone(n.DependsOn.Nodes); len(queue) > 0; queue = queue[1:] {
		parent := m.Nodes[queue[0]]
		if parent == nil || met[parent.ID] {
			continue
		}
		met[parent.ID] = true
		if parent.Config.Materialized == "ephemeral" {
			queue = append(queue, parent.DependsOn.Nodes...)
		} else if parent.Relation != "" && parent.Kind != "function" {
			found = append(found, parent)
		}
	}
	return found
}
