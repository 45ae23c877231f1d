package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/dbt"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

var dbtTool = tool{
	name: "dbt", home: "DBT_HOME",
	install: "install it with its adapter, as with `pip install dbt-postgres`, or add that to the requirements of the task's environment",
}

// The folders of dbt in the attempt's own. Each attempt has its own target, since several may use one project at once.
const (
	dbtTargetDir  = "dbt-target"
	dbtLogDir     = "dbt-log"
	dbtProfileDir = "dbt-profile"
)

// dbtRun is one attempt at a dbt task.
type dbtRun struct {
	*dbtTask
	a        *activities.Attempt
	project  dbt.Project
	progress dbt.Progress
	memory   dbtMemory
	// parsed is the manifest that dbt writes before its first node.
	parsed *dbt.Manifest
}

func (d *dbtTask) run(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
	r := &dbtRun{dbtTask: d, a: a}
	var err error
	r.project, err = dbt.ReadProject(a.InDir(d.project), r.variable)
	if err != nil {
		return nil, fmt.Errorf("the project %s: %w", d.project, err)
	}
	a.ProgramDir = r.project.Dir // where the relative paths of a profile start
	a.Interrupts = true          // only then does dbt cancel its queries
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	if err := r.installPackages(ctx); err != nil {
		return nil, err
	}
	if err := r.plan(ctx); err != nil {
		return nil, err
	}
	finish := a.Repeat(r.follow)
	status, err := r.build(ctx)
	finish()
	if err != nil && ctx.Err() != nil && !activities.MustEnd(ctx) {
		return nil, err // the worker is leaving
	}
	manifest, manifestErr := dbt.ReadManifest(a.PrivatePath(dbtTargetDir))
	if err := r.checkDatabaseLasts(manifest); err != nil {
		return nil, err
	}
	a.GatherLineage(func() { r.addEvidence(ctx, manifest, manifestErr) })
	if err := r.publishTarget(); err != nil {
		a.Logf("dbt's files were not copied to %s: %v", r.project.TargetPath, err)
	}
	if err = r.verdict(status, err); err != nil {
		return nil, errors.Join(err, r.rememberBuilt(manifest))
	}
	count := pipeline.NumberValue(strconv.Itoa(len(r.progress.In(pipeline.Succeeded))))
	return pipeline.Values{"nodes": count}, nil
}

// build runs dbt, for a retry perhaps more than once, until it fails.
func (r *dbtRun) build(ctx context.Context) (status int, err error) {
	for _, selection := range r.memory.Selections {
		r.a.Logf("+ %s", phrase.Clip(commandLine(slices.Concat([]string{"dbt", r.command}, r.common, r.own, selection)), 2000))
		status, err = execTool(ctx, r.a, dbtTool, r.arguments(r.command, slices.Concat(r.own, selection)), r.variables(dbtLogDir)...)
		if err != nil {
			break
		}
	}
	return status, err
}

func (r *dbtRun) variable(name string) string {
	value, _ := r.a.Variable(name) // one that cannot be rendered fails the process
	return value
}

func (r *dbtRun) arguments(command string, more []string) []string {
	var profile []string
	if r.connection != "" {
		profile = []string{"--profiles-dir=" + r.a.PrivatePath(dbtProfileDir), "--profile=" + dbt.ProfileName}
	} else if r.profilesDir != "" {
		profile = []string{"--profiles-dir=" + r.a.InDir(r.profilesDir)}
	}
	return slices.Concat([]string{command}, profile, r.common, more)
}

// variables have dbt write its events to one file in a private folder. Its console stays as people know it.
func (r *dbtRun) variables(logDir string) (variables []string) {
	settings := map[string]string{
		"PROJECT_DIR": r.project.Dir, "TARGET_PATH": r.a.PrivatePath(dbtTargetDir), "WRITE_JSON": "true", "USE_COLORS": "false",
		"LOG_PATH": r.a.PrivatePath(logDir), "LOG_FORMAT_FILE": "json", "LOG_LEVEL_FILE": "debug", "LOG_FILE_MAX_BYTES": "0",
	}
	for _, name := range derive.Keys(settings) {
		variables = append(variables, "DBT_"+name+"="+settings[name])
		if r.variable("DBT_ENGINE_"+name) != "" { // the newer spelling wins
			variables = append(variables, "DBT_ENGINE_"+name+"="+settings[name])
		}
	}
	return append(variables, "PYTHONUNBUFFERED=1")
}

// prepare writes what dbt finds when it starts.
func (r *dbtRun) prepare(ctx context.Context) error {
	const parsed = "partial_parse.msgpack"
	a := r.a
	if a.HasFile(filepath.Join(dbtProfileDir, "profiles.yml")) || a.Replaying() {
		return nil
	}
	if err := errors.Join(os.MkdirAll(a.PrivatePath(dbtTargetDir), 0o700), os.MkdirAll(a.PrivatePath(dbtProfileDir), 0o700)); err != nil {
		return err
	}
	// dbt's saved parse holds the paths of seeds, so only one that was made in this very folder will do.
	if a.Spec.Root != "" {
		_ = copyFile(filepath.Join(r.project.TargetPath, parsed), filepath.Join(a.PrivatePath(dbtTargetDir), parsed)) // it only saves time
	}
	if r.connection == "" {
		return nil
	}
	schema := r.schema
	if schema == "" {
		var err error
		schema, err = r.connectionSchema(ctx)
		if err != nil {
			return err
		}
	}
	profile, err := dbt.Profile(r.address, r.target, schema)
	if err != nil {
		return fmt.Errorf("connection %q: %w", r.connection, err)
	}
	return files.Replace(a.PrivatePath(filepath.Join(dbtProfileDir, "profiles.yml")), strings.NewReader(profile), 0o600)
}

// connectionSchema asks where the connection would create a table.
func (r *dbtRun) connectionSchema(ctx context.Context) (string, error) {
	db, err := openDatabase(ctx, r.a, r.connection)
	if err != nil {
		return "", err
	}
	defer db.close()
	answer, err := db.Query(ctx, "SELECT current_schema()", 1)
	if err != nil {
		return "", fmt.Errorf("ask connection %q for its schema: %w", r.connection, err)
	}
	if len(answer.Rows) == 0 || answer.Rows[0][0].IsNull() {
		return "", fmt.Errorf("no schema on the search path of connection %q exists; give the task a schema", r.connection)
	}
	return answer.Rows[0][0].String(), nil
}

// installPackages runs dbt deps if packages are missing. Tasks that share the project take turns.
func (r *dbtRun) installPackages(ctx context.Context) error {
	const decided = "dbt-deps" // so that an attempt which is taken up again starts the same processes
	a := r.a
	if !a.HasFile(decided) && (a.Replaying() || r.project.CountPackages() == 0) {
		return nil
	}
	if err := os.MkdirAll(r.project.TargetPath, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(r.project.TargetPath, "deps.lock"))
	defer func() { _ = lock.Close() }()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil && !a.Replaying() {
		return fmt.Errorf("wait for another task to install dbt's packages: %w", err)
	}
	if !a.HasFile(decided) && !r.project.LacksPackages() {
		return nil
	}
	if _, err := a.WriteFile(decided, ""); err != nil {
		return err
	}
	a.Logf("+ dbt deps")
	status, err := execTool(ctx, a, dbtTool, r.arguments("deps", nil), r.variables(dbtLogDir+"-deps")...)
	if status != 0 {
		var deps dbt.Progress
		deps.Read(filepath.Join(a.PrivatePath(dbtLogDir+"-deps"), "dbt.log"))
		return fmt.Errorf("install the packages of packages.yml: %w", r.explain(deps.Errors, err))
	}
	return err
}

// follow reads dbt's new events, and tells the server.
func (r *dbtRun) follow() {
	r.progress.Read(filepath.Join(r.a.PrivatePath(dbtLogDir), "dbt.log"))
	if r.parsed == nil && len(r.progress.Results) > 0 {
		r.parsed, _ = dbt.ReadManifest(r.a.PrivatePath(dbtTargetDir)) // one that is half written is read next time
	}
	if r.parsed != nil {
		r.progress.Link(r.parsed)
	}
	if err := r.a.NoteNodes(r.progress.Changed()); err != nil && r.a.WorkerContext().Err() == nil {
		r.a.Logf("the states of dbt's nodes were not stored: %v", err)
	}
}

// verdict gives the task's error, from dbt's exit and from its events.
func (r *dbtRun) verdict(status int, err error) error {
	failed := r.progress.In(pipeline.Failed)
	switch {
	case status == 0 && err != nil:
		return err // it did not start, or did not end by itself
	case len(failed) > 0:
		return describeFailedNodes(r.a, failed, len(r.progress.In(pipeline.Skipped)))
	case err != nil:
		return r.explain(r.progress.Errors, err)
	case r.progress.Unmatched && len(r.progress.Results) == 0 && !r.selectsByState():
		return errors.New("dbt's selection matches no node, so nothing was built; check select")
	}
	if unfinished := r.progress.In(pipeline.Running); len(unfinished) > 0 {
		return fmt.Errorf("dbt did not say how %s ended", unfinished[0].ID)
	}
	ran := derive.Each(r.progress.Results, func(result *dbt.Result) string { return result.ID })
	for _, pass := range r.memory.Passes {
		for _, id := range pass.Nodes {
			if !slices.Contains(ran, id) {
				return fmt.Errorf("dbt did not run %s, which was left to build; rerun the task", id)
			}
		}
	}
	return nil
}

// selectsByState reports whether the selection goes by what has changed, and so may rightly be empty.
func (r *dbtRun) selectsByState() bool {
	return slices.ContainsFunc(r.selection, func(argument string) bool {
		return strings.HasPrefix(argument, "--selector=") || slices.ContainsFunc([]string{"state:", "result:", "source_status:"},
			func(method string) bool { return strings.Contains(argument, method) })
	})
}

func describeFailedNodes(a *activities.Attempt, failed []*dbt.Result, skipped int) error {
	const named = 5
	first := failed[0]
	text := fmt.Sprintf(
		"%s %s failed: %s%s",
		strings.ReplaceAll(first.Kind, "_", " "),
		first.Name,
		a.Excerpt(first.Error, 700),
		dbt.Advice(first.Error),
	)
	if others := derive.Each(failed[1:], func(r *dbt.Result) string { return r.Name }); len(others) > named {
		text += fmt.Sprintf("; so did %s and %d more", strings.Join(others[:named], ", "), len(others)-named)
	} else if len(others) > 0 {
		text += "; so did " + strings.Join(others, ", ")
	}
	if skipped > 0 {
		text += fmt.Sprintf("; %d skipped", skipped)
	}
	return errors.New(text)
}

// explain puts dbt's own words in the place of its exit status.
func (r *dbtRun) explain(said []string, exit error) error {
	reason := dbt.Brief(strings.Join(said, "\n"))
	if reason != "" {
		return fmt.Errorf("dbt: %s%s", r.a.Excerpt(reason, 700), dbt.Advice(reason))
	}
	if reason = cmp.Or(r.a.LoggedCause(), r.a.Excerpt(phrase.LastLine(string(r.a.LogEnd())), 300)); reason != "" {
		return fmt.Errorf("%w: %s%s", exit, reason, dbt.Advice(reason))
	}
	return exit
}

// publishTarget puts dbt's files where later tasks and people look for them. Tasks that share the project take turns.
func (r *dbtRun) publishTarget() error {
	if err := os.MkdirAll(r.project.TargetPath, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(r.project.TargetPath, "copy.lock"))
	defer func() { _ = lock.Close() }()
	if err := lock.Lock(); err != nil {
		return err
	}
	return copyTree(r.a.PrivatePath(dbtTargetDir), r.project.TargetPath)
}

// copyTree copies the files of a folder over those of another.
func copyTree(from, to string) error {
	return filepath.WalkDir(from, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return copyFile(file, to+file[len(from):])
	})
}

func copyFile(from, to string) error {
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	return errors.Join(files.Replace(to, content, 0o644), content.Close())
}
