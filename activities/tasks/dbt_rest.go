package tasks

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/dbt"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// A retry and a repair build only some nodes. They name each, since to exclude a model would also exclude its tests.

// builtMemo is the key under which a failed attempt leaves a dbtBuilt.
const builtMemo = "dbt_built"

// dbtBuilt is what the failed attempts at a task have built.
type dbtBuilt struct {
	// Settings is a digest of what the nodes were built with, and Nodes has the digest of each.
	Settings string            `json:"settings"`
	Nodes    map[string]string `json:"nodes"`
}

// dbtMemory is what an attempt takes over from those before it.
type dbtMemory struct {
	built map[string]string
	// wanted are the nodes that it builds, or nil for all that the task selects.
	wanted []string
}

// settings is a digest of all that changes what a node builds, besides the project's files.
func (r *dbtRun) settings() string {
	digest := sha256.New()
	_, _ = fmt.Fprintln(digest, r.command, r.dbtTask.project, r.common, r.schema, r.profilesDir, r.fullRefresh, r.a.Spec.Inputs.Launch)
	if r.address != nil {
		_, _ = fmt.Fprintln(digest, r.address.Host, r.address.Path)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
}

// selectRest gives the arguments that choose this attempt's nodes.
func (r *dbtRun) selectRest(ctx context.Context) ([]string, error) {
	const planFile = "dbt-plan"
	type plan struct {
		Built             map[string]string
		Wanted, Selection []string
	}
	p := plan{Selection: r.selection}
	// The memo changes as the attempt goes on, so one that is taken up again goes by what it decided first.
	if saved, err := os.ReadFile(r.a.PrivatePath(planFile)); err != nil || json.Unmarshal(saved, &p) != nil {
		manifest, err := r.planRest(ctx)
		if err != nil {
			return nil, err
		}
		p.Built, p.Wanted = r.memory.built, r.memory.wanted
		if p.Wanted != nil {
			p.Selection = append(flagEach("--select=", manifest.Selectors(p.Wanted)...), "--indirect-selection=empty")
		}
		text, _ := json.Marshal(p) // it holds only text
		if _, err := r.a.WriteFile(planFile, string(text)); err != nil {
			return nil, err
		}
	}
	r.memory = dbtMemory{built: p.Built, wanted: p.Wanted}
	return p.Selection, nil
}

// planRest fills in the attempt's memory, from the task's memo and from what dbt lists.
func (r *dbtRun) planRest(ctx context.Context) (*dbt.Manifest, error) {
	a, memo := r.a, r.a.Spec.Memo
	var before dbtBuilt
	if json.Unmarshal([]byte(memo[builtMemo]), &before) != nil || before.Settings != r.settings() {
		before.Nodes = nil
	}
	for _, id := range api.SplitNodes(memo[api.MemoRedoNodes]) {
		delete(before.Nodes, id)
	}
	only := api.SplitNodes(memo[api.MemoOnlyNodes])
	if len(before.Nodes)+len(only) == 0 {
		return nil, nil
	}
	listed, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	manifest, err := dbt.ReadManifest(a.PrivatePath(dbtTargetDir))
	if err != nil && len(only) > 0 {
		return nil, fmt.Errorf("the repair's nodes cannot be selected: %w", err)
	}
	if err != nil {
		a.Logf("Every node is built again, since %v.", err)
		return nil, nil
	}
	rest := dbt.Rest{Built: manifest.Unchanged(before.Nodes), Only: only}
	left := manifest.Left(r.command, listed, rest)
	if len(left) == 0 { // what failed was no node, and dbt runs no hook without one
		rest.Built = nil
		left = manifest.Left(r.command, listed, rest)
	}
	for _, id := range only {
		if !slices.Contains(listed, id) {
			return nil, fmt.Errorf("the repair names %s, which the task no longer selects; rerun the whole task", id)
		}
	}
	if len(left) > 0 {
		for _, id := range left {
			delete(rest.Built, id)
		}
		r.memory = dbtMemory{built: rest.Built, wanted: left}
		a.Logf("Only %d of the task's nodes are left to build.", len(left))
	}
	return manifest, nil
}

// list asks dbt which nodes the task selects. That also leaves a manifest.
func (r *dbtRun) list(ctx context.Context) ([]string, error) {
	arguments := slices.Concat([]string{"--quiet", "--log-format=text", "--output=json", "--output-keys=unique_id"}, r.selection)
	choosing := []string{"--state", "--indirect-selection", "--resource-type", "--resource-types", "--exclude-resource-type",
		"--exclude-resource-types", "--profile"}
	keep := false
	for _, option := range r.own {
		if flag, _, _ := strings.Cut(option, "="); strings.HasPrefix(flag, "-") {
			keep = slices.Contains(choosing, flag)
		}
		if keep {
			arguments = append(arguments, option)
		}
	}
	command, err := toolCommand(r.a, dbtTool, r.arguments("ls", arguments))
	if err != nil {
		return nil, err
	}
	output, err := r.a.Capture(ctx, command, r.variables(dbtLogDir+"-ls"))
	if err != nil {
		r.a.Logf("%s", strings.TrimSpace(output))
		var ls dbt.Progress
		ls.Read(filepath.Join(r.a.PrivatePath(dbtLogDir+"-ls"), "dbt.log"))
		return nil, r.explain(ls.Errors, fmt.Errorf("dbt ls: %w", err))
	}
	return dbt.Listed(output), nil
}

// rememberBuilt leaves the next attempt what it need not build again.
func (r *dbtRun) rememberBuilt(manifest *dbt.Manifest) error {
	if manifest == nil || len(r.progress.Results) == 0 {
		return nil
	}
	built := dbtBuilt{Settings: r.settings(), Nodes: map[string]string{}}
	maps.Copy(built.Nodes, r.memory.built)
	for _, id := range derive.Each(r.progress.In(pipeline.Succeeded), func(result *dbt.Result) string { return result.ID }) {
		built.Nodes[id] = manifest.Digest(id)
	}
	text, _ := json.Marshal(built) // it holds only text
	return r.a.Note(api.Note{Memo: map[string]string{builtMemo: string(text), api.MemoRedoNodes: ""}})
}
