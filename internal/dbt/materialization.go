package dbt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// Replaces reports whether each build of a node makes its table or view anew.
func (n *Node) Replaces(fullRefresh bool) bool {
	if n.Config.FullRefresh != nil {
		fullRefresh = *n.Config.FullRefresh
	}
	if n.Config.Materialized == "incremental" {
		return fullRefresh
	}
	return slices.Contains([]string{"table", "view", "materialized_view", "dynamic_table", "external", "seed"}, n.Config.Materialized)
}

// Appends reports whether a second build of a node could add its rows a second time.
func (n *Node) Appends(fullRefresh bool) bool {
	if n.Config.Materialized != "incremental" || n.Replaces(fullRefresh) {
		return false
	}
	keyless := slices.Contains([]string{"", "null", "[]"}, string(n.Config.UniqueKey))
	return n.Config.Strategy == "append" || keyless && n.Config.Strategy != "insert_overwrite" && n.Config.Strategy != "microbatch"
}

// KeepsRows reports whether a node's table holds what earlier runs put there.
func (n *Node) KeepsRows(fullRefresh bool) bool {
	return (n.Kind == "model" || n.Kind == "snapshot") && n.Config.Materialized != "ephemeral" && !n.Replaces(fullRefresh)
}

// kindOfWrite says how a node writes its table, and whether its result goes by the rows that are there.
func (in *Invocation) kindOfWrite(n *Node, r *Result, readsTable bool) (kind lineage.Kind, readsItself bool) {
	// A first build takes all rows, and a repeat of it would take only the new ones.
	first := !r.inserted && slices.Contains(n.DependsOn.Macros, "macro.dbt.is_incremental")
	switch {
	case n.Replaces(in.FullRefresh):
		return lineage.Replace, false
	case n.Config.Materialized != "incremental": // a snapshot, and nothing says what a project's own materialization keeps
		return lineage.Patch, true
	case first || readsTable || n.Config.Strategy == "microbatch" || n.Language == "python" || n.asksItself():
		return lineage.Patch, true
	case n.Appends(in.FullRefresh):
		return lineage.Append, false
	}
	return lineage.Patch, false
}

var (
	jinja         = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	mentionsThis  = regexp.MustCompile(`\bthis\b`)
	clockOrClause = regexp.MustCompile(`(?i)\b(?:(select|where)|run_started_at|datetime\.(?:now|utcnow|today)|date\.today)\b`)
)

// asksItself reports whether a model's Jinja uses its own table, as in a query for the last date, which leaves no trace in its SQL.
func (n *Node) asksItself() bool {
	code := n.Raw
	for _, hook := range slices.Concat(n.Config.PreHooks, n.Config.PostHooks) {
		code = strings.ReplaceAll(code, hook.SQL, "")
	}
	return slices.ContainsFunc(jinja.FindAllString(code, -1), mentionsThis.MatchString)
}

// filtersByClock reports whether a model's Jinja takes the present time, which its SQL shows as a constant, other than for a column.
func (n *Node) filtersByClock() bool {
	inColumns := false
	for _, match := range clockOrClause.FindAllStringSubmatch(n.Raw, -1) {
		if match[1] != "" {
			inColumns = strings.EqualFold(match[1], "select")
		} else if !inColumns {
			return true
		}
	}
	return false
}
