package tasks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	// Since is the start of the last attempt that found them in place.
	Since time.Time `json:"since"`
	// Added are the nodes that failed after they had added their rows.
	Added []string `json:"added,omitempty"`
	// Unfinished has the first batch of each microbatch model that failed in the database whose digest is Place.
	Unfinished map[string]string `json:"unfinished,omitempty"`
	Place      string            `json:"place"`
}

// dbtMemory is what an attempt takes over from those before it, and what it makes of that.
type dbtMemory struct {
	Before dbtBuilt
	// Passes are nil if it builds all that the task selects. Selections has the further arguments of each call of dbt.
	Passes     []dbt.Pass
	Selections [][]string
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// placeDigest changes with where the nodes are built.
func (r *dbtRun) placeDigest() string {
	text := fmt.Sprintln(r.dbtTask.project, r.target, r.schema, r.profilesDir)
	if r.address != nil {
		text += r.address.Host + r.address.Path
	}
	return shortDigest(text)
}

// settings is a digest of all that changes what a node builds, besides the project's files.
func (r *dbtRun) settings() string {
	return shortDigest(fmt.Sprintln(r.placeDigest(), r.command, r.common, r.fullRefresh, r.a.Spec.Inputs.Launch))
}

// plan fills in the attempt's memory.
func (r *dbtRun) plan(ctx context.Context) error {
	const planFile = "dbt-plan"
	// The memo changes as the attempt goes on, so one that is taken up again goes by what it decided first.
	if saved, err := os.ReadFile(r.a.PrivatePath(planFile)); err == nil && json.Unmarshal(saved, &r.memory) == nil {
		return nil
	}
	r.memory = dbtMemory{Before: r.recall(), Selections: [][]string{r.selection}}
	if err := r.planRest(ctx); err != nil {
		return err
	}
	text, _ := json.Marshal(r.memory) // it holds only text
	_, err := r.a.WriteFile(planFile, string(text))
	return err
}

// recall gives what still holds of the task's memo.
func (r *dbtRun) recall() (before dbtBuilt) {
	memo := r.a.Spec.Memo
	if json.Unmarshal([]byte(memo[builtMemo]), &before) != nil || before.Place != r.placeDigest() {
		return dbtBuilt{}
	}
	if before.Settings != r.settings() {
		before.Nodes, before.Added = nil, nil
	}
	for _, id := range api.SplitNodes(memo[api.MemoRedoNodes]) {
		delete(before.Nodes, id)
	}
	return before
}

// planRest chooses the nodes of a retry or a repair, from those that dbt lists.
func (r *dbtRun) planRest(ctx context.Context) error {
	a, before := r.a, &r.memory.Before
	if len(before.Added) > 0 {
		return fmt.Errorf("%s had added its rows when it failed, so a retry would add them twice; "+
			"delete the rows that this run added, and use `tideway runs rerun`", before.Added[0])
	}
	only := api.SplitNodes(a.Spec.Memo[api.MemoOnlyNodes])
	if len(before.Nodes)+len(before.Unfinished)+len(only) == 0 {
		return nil
	}
	listed, err := r.list(ctx)
	if err != nil {
		return err
	}
	manifest, err := dbt.ReadManifest(a.PrivatePath(dbtTargetDir))
	if err != nil && len(only) > 0 {
		return fmt.Errorf("the repair's nodes cannot be selected: %w", err)
	}
	if err != nil {
		a.Logf("Every node is built again, since %v.", err)
		before.Nodes = nil
		return nil
	}
	for _, id := range only {
		if !slices.Contains(listed, id) {
			return fmt.Errorf("the repair names %s, which the task no longer selects; rerun the whole task", id)
		}
	}
	if err := r.forgetOutdated(manifest); err != nil {
		return err
	}
	left := manifest.Left(r.command, listed, dbt.Rest{Built: before.Nodes, Only: only})
	if len(left) == 0 { // what failed was no node, and dbt runs no hook without one
		maps.DeleteFunc(before.Nodes, func(id, _ string) bool { return !r.appends(manifest, id) })
		left = manifest.Left(r.command, listed, dbt.Rest{Built: before.Nodes, Only: only})
	}
	if len(left) == 0 && len(before.Nodes) > 0 {
		return errors.New("every node was built and only a hook failed, but dbt runs no hook without a node, and these would add " +
			"their rows twice; do the hook's work by hand, and use `tideway runs force`")
	}
	if len(left) > 0 {
		a.Logf("Only %d of the task's nodes are left to build.", len(left))
		r.selectOnly(manifest, left)
	}
	return nil
}

func (r *dbtRun) appends(manifest *dbt.Manifest, id string) bool {
	n := manifest.Nodes[id]
	return n != nil && n.Appends(r.refreshes())
}

// forgetOutdated takes from the built nodes those that must be built again.
func (r *dbtRun) forgetOutdated(manifest *dbt.Manifest) error {
	built := r.memory.Before.Nodes
	if len(built) == 0 {
		return nil
	}
	names, err := r.a.Overwritten(r.memory.Before.Since)
	if err != nil {
		return fmt.Errorf("ask which of its tables have been overwritten: %w", err)
	}
	place := r.place(manifest)
	outdated := manifest.Digests(r.project, r.variable).Outdated(built, func(n *dbt.Node) bool {
		return n.Replaces(r.refreshes()) && slices.Contains(names, n.Table(place).Name)
	})
	for _, id := range derive.Keys(outdated) {
		if built[id] != "" && r.appends(manifest, id) {
			r.a.Logf("%s is not built again after the edit, since that would add its rows twice. A full refresh brings it up to date.", id)
		} else {
			delete(built, id)
		}
	}
	return nil
}

// selectOnly has the attempt build some nodes and no others.
func (r *dbtRun) selectOnly(manifest *dbt.Manifest, left []string) {
	ownTimes := r.variable("DBT_EVENT_TIME_START") != "" || slices.ContainsFunc(r.own, func(option string) bool {
		return strings.HasPrefix(option, "--event-time-") || strings.HasPrefix(option, "--sample")
	})
	unfinished := map[string]string{}
	for _, id := range left {
		delete(r.memory.Before.Nodes, id)
		if !ownTimes && !manifest.Nodes[id].Replaces(r.refreshes()) {
			unfinished[id] = r.memory.Before.Unfinished[id]
		}
	}
	r.memory.Passes = manifest.Passes(left, unfinished)
	r.memory.Selections = derive.Each(r.memory.Passes, func(pass dbt.Pass) []string {
		selection := append(flagEach("--select=", manifest.Selectors(pass.Nodes)...), "--indirect-selection=empty")
		if pass.From != "" {
			selection = append(selection, "--event-time-start="+pass.From, "--event-time-end="+time.Now().UTC().Format("2006-01-02T15:04:05"))
		}
		return selection
	})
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
	before, digests := r.memory.Before, manifest.Digests(r.project, r.variable)
	built := dbtBuilt{
		Settings: r.settings(), Place: r.placeDigest(), Since: r.a.Spec.Started, Nodes: map[string]string{}, Unfinished: map[string]string{},
	}
	maps.Copy(built.Nodes, before.Nodes)
	maps.Copy(built.Unfinished, before.Unfinished)
	for _, result := range r.progress.Results {
		switch id := result.ID; {
		case result.State == pipeline.Succeeded:
			built.Nodes[id] = digests.Of(id)
			delete(built.Unfinished, id)
		case result.FirstBatch != "":
			built.Unfinished[id] = cmp.Or(built.Unfinished[id], result.FirstBatch)
		case result.Committed && r.appends(manifest, id):
			built.Added = append(built.Added, id)
		}
	}
	text, _ := json.Marshal(built) // it holds only text
	return r.a.Note(api.Note{Memo: map[string]string{builtMemo: string(text), api.MemoRedoNodes: ""}})
}
