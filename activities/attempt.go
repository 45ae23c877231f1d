package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/tasklog"
)

// The files in an attempt's folder.
const (
	logFile      = "log"
	shippedFile  = "shipped"  // how much of the log the server has
	effectFile   = "effect"   // exists once the attempt may have changed the world
	outcomeFile  = "outcome"  // kept until the server has it
	renderedFile = "rendered" // what the attempt runs
	outputFile   = "output"
	paramsFile   = "params"
	skipFile     = "skip" // exists once a process has skipped its task
)

var errEffectUnknown = errors.New("lost: its worker stopped part-way, so its effect is unknown")

// Attempt is what a task type may use to do its work.
type Attempt struct {
	*Task
	// Dir is the working folder.
	Dir string
	// ProgramDir, if set, is where programs start. The environment's set-up still runs in Dir.
	ProgramDir string
	// Interrupts has programs stopped by INT in the place of TERM, for a tool that only then ends its remote work.
	Interrupts bool
	// Script, if set, is a Python file. Programs get the requirements that it lists inline.
	Script string
	// Evidence is the lineage that is reported with the outcome. A failure reports only its Checks, Nodes, Unbuilt and Tried.
	Evidence lineage.Evidence
	// Notices are sent once the outcome is stored.
	Notices []api.Notice
	// Begun says that the attempt may have had an effect. Exec and BeginEffect set it.
	Begun bool

	found        sync.Map // api.Found by api.Lookup
	runner       *Runner
	root         string  // the project's folder
	processCount int     // how many processes it has asked for
	inEffect     bool    // BeginEffect has been called, and EndEffect has not
	notYet       *NotYet // a poll's answer, if the wait is not over
	rendered     *api.Rendered
}

func (r *Runner) newAttempt(ref api.Ref, spec *api.Spec, dir string) *Attempt {
	a := &Attempt{runner: r, Task: &Task{Spec: spec, Ref: ref, privateDir: dir, secrets: r.workspaces.secretsOf(ref.Run)}}
	a.Scope = pipeline.NewScope(spec.Inputs, Source(a.lookup), a.secrets.add)
	return a
}

// lookup asks the server. What references stand for is asked once, so that each rendering of the attempt is the same.
func (a *Attempt) lookup(subject api.Subject, name string) (api.Found, error) {
	r, lookup := a.runner, api.Lookup{Ref: a.Ref, Subject: subject, Name: name}
	if found, ok := a.found.Load(lookup); ok {
		return found.(api.Found), nil
	}
	found, err := retryCall(r.alive, r.Logger, func() (api.Found, error) { return r.Server.Lookup(r.alive, lookup) })
	if err == nil && slices.Contains(referredTo, subject) {
		a.found.Store(lookup, found)
	}
	return found, err
}

var referredTo = []api.Subject{api.SubjectTask, api.SubjectPrev, api.SubjectSecret, api.SubjectConnection, api.SubjectCalendar}

// InDir finds a path that may be relative to the working folder.
func (a *Attempt) InDir(name string) string {
	name = filepath.FromSlash(name)
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Dir, name)
}

// HasFile reports whether the attempt's private folder has a file.
func (a *Attempt) HasFile(name string) bool {
	_, err := os.Stat(a.PrivatePath(name))
	return err == nil
}

// Replaying reports whether the step is retracing what it did before its
// worker stopped, on the way to a process that was already started.
func (a *Attempt) Replaying() bool { return a.Spec.Resumed && a.HasFile(processFile(a.processCount)) }

func (a *Attempt) log() tasklog.Log {
	outputs := slices.Concat(a.Spec.Task.Outputs, a.Spec.Task.SecretOutputs)
	return tasklog.Log{Path: a.PrivatePath(logFile), Limit: a.runner.MaxLog, Outputs: outputs}
}

// Logf adds a line to the attempt's log.
func (a *Attempt) Logf(format string, args ...any) {
	if a.Replaying() {
		return
	}
	if err := a.log().Append(fmt.Appendf(nil, format+"\n", args...)); err != nil {
		a.runner.Logger.Warn("a line of a task's log was lost", "task", a.Ref.Label(), "error", err)
	}
}

// WriteFile puts a file in the attempt's private folder, and returns its path.
// A process that is already reading the file is not disturbed.
func (a *Attempt) WriteFile(name, content string) (string, error) {
	if a.Replaying() {
		return a.PrivatePath(name), nil
	}
	return a.PrivatePath(name), os.WriteFile(a.PrivatePath(name), []byte(content), 0o600)
}

// BeginEffect must be called before anything that is not safe to repeat, other
// than Exec. Up to here an interrupted attempt simply runs again; after it, the
// attempt fails as lost, and repeats only under retries.
func (a *Attempt) BeginEffect() error {
	if a.inEffect {
		return nil
	}
	file, err := os.OpenFile(a.PrivatePath(effectFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errEffectUnknown
	} else if err != nil {
		return err
	}
	a.inEffect, a.Begun = true, true
	return errors.Join(file.Sync(), file.Close())
}

// EndEffect says that the effect is complete, and remembered if need be, so
// that an interruption from here on is again safe to retry.
func (a *Attempt) EndEffect() error {
	if !a.inEffect {
		return nil
	}
	a.inEffect = false
	return os.Remove(a.PrivatePath(effectFile))
}

// Remember leaves a value in Spec.Memo, for this attempt and the task's later ones.
func (a *Attempt) Remember(key, value string) error {
	if a.Spec.Memo == nil {
		a.Spec.Memo = map[string]string{}
	}
	a.Spec.Memo[key] = value
	return a.Note(api.Note{Memo: map[string]string{key: value}})
}

// Note tells the server of the attempt's progress.
func (a *Attempt) Note(note api.Note) error {
	r := a.runner
	note.Ref = a.Ref
	note.WaitingFor, note.Remote, note.Link = a.secrets.text(note.WaitingFor), a.secrets.text(note.Remote), a.secrets.text(note.Link)
	return retrySend(r.alive, r.Logger, func() error { return r.Server.Note(r.alive, note) })
}

// saveOutcome saves an outcome that could not be worked out again after a crash.
func (a *Attempt) saveOutcome(outcome api.Outcome) {
	data, err := json.Marshal(outcome)
	if err == nil {
		err = os.WriteFile(a.PrivatePath(outcomeFile), data, 0o600)
	}
	if err != nil {
		a.runner.Logger.Warn("an outcome is kept only in memory", "task", a.Ref.Label(), "error", err)
	}
}

// savedOutcome is the outcome that keep saved, if it was saved whole.
func (a *Attempt) savedOutcome() (outcome api.Outcome, ok bool) {
	data, err := os.ReadFile(a.PrivatePath(outcomeFile))
	return outcome, err == nil && json.Unmarshal(data, &outcome) == nil
}

// History gives the task's outputs in earlier runs in which it succeeded, the latest first.
func (a *Attempt) History() ([]pipeline.Values, error) {
	found, err := a.lookup(api.SubjectHistory, "")
	return found.History, err
}

// WorkerContext lasts until the worker stops. It is for cleaning up after the attempt's own context has ended.
func (a *Attempt) WorkerContext() context.Context { return a.runner.alive }

// WorkerLog is the worker's own log, which the task's author does not see. Nothing in it is masked.
func (a *Attempt) WorkerLog() *slog.Logger { return a.runner.Logger }

// StartedProcess reports whether Exec has started a process, or attached to one.
func (a *Attempt) StartedProcess() bool { return a.processCount > 0 }
