package dbt

import (
	"cmp"
	"encoding/csv"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/textfile"
)

// Invocation is one run of dbt that has ended.
type Invocation struct {
	*Manifest
	Project     Project
	Results     []*Result
	Place       lineage.Place
	FullRefresh bool
	// Asked is as in [Progress].
	Asked map[string]string
	// Varies says that other runs of the task may select other nodes.
	Varies bool
	// Describe, if set, asks the database about a relation, and about those behind it if it is a view.
	Describe func(relation string) map[string]lineage.Described

	described map[string]map[string]lineage.Described
}

// Dialect is the SQL of the manifest's adapter.
func (m *Manifest) Dialect() sqlparse.Dialect {
	dialect, _ := sqlparse.ParseDialect(m.Metadata.Adapter)
	return cmp.Or(dialect, sqlparse.ANSI)
}

// Evidence gives that of each node that has changed or checked data.
func (in *Invocation) Evidence() (nodes []lineage.NodeEvidence) {
	in.described = map[string]map[string]lineage.Described{}
	results := slices.SortedStableFunc(slices.Values(in.Results), func(a, b *Result) int { return a.Ended.Compare(b.Ended) })
	for _, r := range results {
		n := in.Nodes[r.ID]
		node := lineage.NodeEvidence{ID: r.ID, Began: r.Started, Ended: r.Ended, Evidence: &lineage.Evidence{}}
		switch {
		case r.State != pipeline.Succeeded && (r.Kind != "test" || r.State != pipeline.Failed), r.Kind == "unit_test", r.Kind == "function":
			continue
		case n == nil:
			node.Evidence.Gaps = []string{"it is not in dbt's manifest"}
		case r.Kind == "test":
			in.addTest(&node, n, r)
		case r.Kind == "seed":
			in.addSeed(&node, n, r)
		default:
			in.addModel(&node, n, r)
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// Unbuilt gives the tables of the nodes that failed or were skipped, and of those that only other runs may select.
func (in *Invocation) Unbuilt() (tables []lineage.UnbuiltTable) {
	states := map[string]pipeline.State{}
	for _, r := range in.Results {
		states[r.ID] = r.State
	}
	for _, id := range derive.Keys(in.Nodes) {
		n := in.Nodes[id]
		state, selected := states[id]
		switch {
		case n.Relation == "" || !slices.Contains([]string{"model", "seed", "snapshot"}, n.Kind) || state == pipeline.Succeeded:
		case selected:
			tables = append(tables, lineage.UnbuiltTable{Dataset: in.dataset(n), Parents: derive.Each(in.parents(n), in.dataset), Selected: true})
		case in.Varies:
			tables = append(tables, lineage.UnbuiltTable{Dataset: in.dataset(n)})
		}
	}
	return tables
}

var unquoted = strings.NewReplacer("`", "", `"`, "", "[", "", "]", "")

// Table names a node's table or view.
func (n *Node) Table(place lineage.Place) lineage.Dataset {
	return place.Table(strings.ToLower(unquoted.Replace(n.Relation)))
}

func (in *Invocation) dataset(n *Node) lineage.Dataset { return n.Table(in.Place) }

// describe gives what the database says of a relation whose columns no SQL of the project shows.
func (in *Invocation) describe(n *Node) map[string]lineage.Described {
	if in.Describe == nil || n.Kind != "source" && n.Kind != "seed" && n.Kind != "snapshot" && n.Language != "python" {
		return nil
	}
	if _, asked := in.described[n.ID]; !asked {
		in.described[n.ID] = in.Describe(n.Relation)
	}
	return in.described[n.ID]
}

func (in *Invocation) script(sql string, tables ...*Node) lineage.Script {
	script := lineage.Script{SQL: sql, Dialect: in.Dialect(), Place: in.Place, Tables: map[string]lineage.Described{}}
	for _, n := range tables {
		maps.Copy(script.Tables, in.describe(n))
	}
	return script
}

func (in *Invocation) addSeed(node *lineage.NodeEvidence, n *Node, r *Result) {
	script := in.script("", n)
	if columns := in.seedColumns(n); len(columns) > 0 {
		file := "'" + strings.NewReplacer("'", "''", `\`, "/").Replace(n.File) + "'" // which lineage shows as the source of a column
		values := derive.Each(columns, func(name string) string { return file + " AS " + sqlparse.QuoteIdentifier(name, script.Dialect) })
		script.SQL = "CREATE TABLE " + n.Relation + " AS SELECT " + strings.Join(values, ", ")
	}
	script.Rows = rowsOf(r)
	node.Evidence.Scripts = []lineage.Script{script}
	node.Evidence.Outputs = []lineage.Output{{Dataset: in.dataset(n), Kind: lineage.Replace}}
}

func rowsOf(r *Result) map[int]int64 {
	if r.Rows == nil {
		return nil
	}
	return map[int]int64{1: *r.Rows}
}

// seedColumns reads a seed's header, or gives nothing.
func (in *Invocation) seedColumns(n *Node) []string {
	file, err := os.Open(filepath.Join(in.Project.path(n.RootPath), n.File))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	rows := csv.NewReader(textfile.NewReader(file))
	rows.Comma, rows.LazyQuotes = []rune(cmp.Or(n.Config.Delimiter, ","))[0], true
	header, _ := rows.Read()
	return header
}

// addModel describes a model or a snapshot by a statement that would make it, and by what its materialization does besides.
func (in *Invocation) addModel(node *lineage.NodeEvidence, n *Node, r *Result) {
	e, target, parents := node.Evidence, in.dataset(n), in.parents(n)
	asked := in.askedBy(n)
	for _, other := range asked {
		if other != n && !slices.Contains(parents, other) {
			parents = append(parents, other)
		}
	}
	node.Parents = derive.Each(parents, in.dataset)
	sql := strings.TrimRight(in.compiled(n), "; \t\r\n")
	isView := n.Config.Materialized == "view" && n.Kind == "model"
	switch {
	case n.Language == "python" || sql == "":
		e.Scripts, e.Reads = []lineage.Script{in.script("", append(parents, n)...)}, node.Parents
	case isView:
		e.Scripts = []lineage.Script{in.script("CREATE OR REPLACE VIEW "+n.Relation+" AS "+sql, parents...)}
		return
	default:
		script := in.script("CREATE TABLE "+n.Relation+" AS "+sql, append(parents, n)...)
		script.Rows = rowsOf(r)
		e.Scripts = []lineage.Script{script}
	}
	kind, keepsOld := in.kindOfWrite(n, r, strings.Contains(sql, n.Relation) || slices.Contains(asked, n))
	e.Outputs = []lineage.Output{{Dataset: target, Kind: kind}}
	node.KeepsOld, node.ByClock = keepsOld, n.filtersByClock()
}

// askedBy lists the nodes whose tables the Jinja of a node, or of its ephemeral parents, has queried.
// The manifest lacks a source that is named only under `if execute`.
func (in *Invocation) askedBy(n *Node) (found []*Node) {
	queries := ""
	for family := []*Node{n}; len(family) > 0 && len(in.Asked) > 0; family = family[1:] {
		queries += in.Asked[family[0].ID]
		for _, id := range family[0].DependsOn.Nodes {
			if parent := in.Nodes[id]; parent != nil && parent.Config.Materialized == "ephemeral" && !slices.Contains(family, parent) {
				family = append(family, parent)
			}
		}
	}
	if queries == "" {
		return nil
	}
	for _, id := range derive.Keys(in.Nodes) {
		other := in.Nodes[id]
		if other.Relation != "" && other.Kind != "function" && strings.Contains(queries, other.Relation) &&
			regexp.MustCompile(regexp.QuoteMeta(other.Relation)+`\W`).MatchString(queries) {
			found = append(found, other)
		}
	}
	return found
}

// addTest gives a test's result to the node that it is attached to, or else to all that it reads.
func (in *Invocation) addTest(node *lineage.NodeEvidence, n *Node, r *Result) {
	parents := in.parents(n)
	checked := parents
	if attached := in.Nodes[n.Attached]; attached != nil && slices.Contains(parents, attached) {
		checked = []*Node{attached}
	}
	check := lineage.Check{Name: n.Name, Rule: cmp.Or(n.Test.Name, "query"), Passed: r.Status == "pass", Summary: r.Error}
	if r.Status != "error" {
		check.Measured = strconv.FormatInt(r.Failures, 10)
		check.Summary = "dbt's test found " + check.Measured + " failing"
	}
	if plainColumn.MatchString(n.Column) && len(checked) == 1 {
		check.Columns = []string{strings.ToLower(unquoted.Replace(n.Column))}
	}
	for _, parent := range checked {
		check.Dataset = in.dataset(parent)
		node.Evidence.Checks = append(node.Evidence.Checks, check)
	}
	node.Failed = r.State == pipeline.Failed
	node.Guard = node.Failed || !strings.EqualFold(n.Config.Severity, "warn")
	node.Evidence.Scripts = []lineage.Script{in.script("", parents...)}
	if !node.Failed { // a failure rejects only what it checked, and not what it compared that with
		node.Evidence.Reads = derive.Each(parents, in.dataset)
	}
}

var plainColumn = regexp.MustCompile("^(\\w+|\"[^\"]+\"|`[^`]+`)$")
