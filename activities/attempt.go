package activities

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/tasklog"
)

// The files in an attempt's folder.
const (
	logFile     = "log"
	shippedFile = "shipped" // how much of the log the server has
	effectFile  = "effect"  // exists once the attempt may have changed the world
	outcomeFile = "outcome" // kept until the server has it
	outputFile  = "output"
	paramsFile  = "params"
)

var errEffectUnknown = errors.New("lost: its worker stopped part-way, so its effect is unknown")

// attempt is what a task type may use to do its work.
type attempt struct {
	*task
	runner *Runner
	// root is the project's folder, and dir the working folder.
	root, dir string

	// evidence and notices are reported with the outcome; on failure, only checks and what was tried are evidence.
	evidence lineage.Evidence
	notices  []api.Notice

	execs   int  // processes asked for so far
	begun   bool // it may have had an effect
	effect  bool // beginEffect has been called
	unready *notYet
}

func (r *Runner) newAttempt(ref api.Ref, spec *api.Spec, dir string) *attempt {
	a := &attempt{runner: r, task: &task{spec: spec, ref: ref, private: dir, secrets: r.workspaces.secretsOf(ref.Run)}}
	a.Scope = pipeline.NewScope(spec.Inputs, Source(a.lookup), a.secrets.add)
	return a
}

func (a *attempt) lookup(subject api.Subject, name string) (api.Found, error) {
	r := a.runner
	return retryCall(r.alive, r.Logger, func() (api.Found, error) {
		return r.Server.Lookup(r.alive, api.Lookup{Ref: a.ref, Subject: subject, Name: name})
	})
}

// inDir finds a path that may be relative to the working folder.
func (a *attempt) inDir(name string) string {
	name = filepath.FromSlash(name)
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

func (a *attempt) has(name string) bool {
	_, err := os.Stat(a.path(name))
	return err == nil
}

// replaying reports whether the step is retracing what it did before its
// worker stopped, on the way to a process that was already started.
func (a *attempt) replaying() bool { return a.spec.Resumed && a.has(processFile(a.execs)) }

func (a *attempt) log() tasklog.Log {
	outputs := slices.Concat(a.spec.Task.Outputs, a.spec.Task.SecretOutputs)
	return tasklog.Log{Path: a.path(logFile), Limit: a.runner.MaxLog, Outputs: outputs}
}

// logf adds a line to the attempt's log.
func (a *attempt) logf(format string, args ...any) {
	if a.replaying() {
		return
	}
	if err := a.log().Append(fmt.Appendf(nil, format+"\n", args...)); err != nil {
		a.runner.Logger.Warn("a line of a task's log was lost", "task", a.ref.Label(), "error", err)
	}
}

// writeFile puts a file in the attempt's private folder, and returns its path.
// A process that is already reading the file is not disturbed.
func (a *attempt) writeFile(name, content string) (string, error) {
	if a.replaying() {
		return a.path(name), nil
	}
	return a.path(name), os.WriteFile(a.path(name), []byte(content), 0o600)
}

// beginEffect must be called before anything that is not safe to repeat, other
// than exec. Up to here an interrupted attempt simply runs again; after it, the
// attempt fails as lost, and repeats only under retries.
func (a *attempt) beginEffect() error {
	if a.effect {
		return nil
	}
	file, err := os.OpenFile(a.path(effectFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errEffectUnknown
	} else if err != nil {
		return err
	}
	a.effect, a.begun = true, true
	return errors.Join(file.Sync(), file.Close())
}

// endEffect says that the effect is complete, and remembered if need be, so
// that an interruption from here on is again safe to retry.
func (a *attempt) endEffect() error {
	if !a.effect {
		return nil
	}
	a.effect = false
	return os.Remove(a.path(effectFile))
}

// remember leaves a value in spec.Memo, for this attempt and the task's later ones.
func (a *attempt) remember(key, value string) error {
	if a.spec.Memo == nil {
		a.spec.Memo = map[string]string{}
	}
	a.spec.Memo[key] = value
	return a.note(api.Note{Memo: map[string]string{key: value}})
}

// note tells the server of the attempt's progress.
func (a *attempt) note(note api.Note) error {
	r := a.runner
	note.Ref = a.ref
	note.WaitingFor, note.Remote, note.Link = a.secrets.text(note.WaitingFor), a.secrets.text(note.Remote), a.secrets.text(note.Link)
	return retrySend(r.alive, r.Logger, func() error { return r.Server.Note(r.alive, note) })
}

// connection resolves a connection. A SQLite database's path comes back
// absolute, in Path, in a folder that outlasts the run.
func (a *attempt) connection(name pipeline.ConnectionName) (*url.URL, error) {
	address, err := a.Connection(name)
	if err != nil || !strings.HasPrefix(address.Scheme, "sqlite") {
		return address, err
	}
	folder := a.sqliteFolder()
	if address, err = inFolder(address, folder); err != nil {
		return nil, fmt.Errorf("connection %q: %w", name, err)
	}
	needed := folder.Dir
	if file := filepath.FromSlash(address.Path); strings.HasPrefix(file, folder.Dir+string(filepath.Separator)) {
		needed = filepath.Dir(file)
	}
	return address, os.MkdirAll(needed, 0o700)
}

func (a *attempt) sqliteFolder() database.Folder {
	w := a.runner.workspaces
	return database.Folder{Dir: w.lasting(a.spec), Reserved: append([]string{w.projectsDir()}, w.Reserved...)}
}

// keep saves an outcome that could not be worked out again after a crash.
func (a *attempt) keep(outcome api.Outcome) {
	data, err := json.Marshal(outcome)
	if err == nil {
		err = os.WriteFile(a.path(outcomeFile), data, 0o600)
	}
	if err != nil {
		a.runner.Logger.Warn("an outcome is kept only in memory", "task", a.ref.Label(), "error", err)
	}
}

// kept is the outcome that keep saved, if it was saved whole.
func (a *attempt) kept() (outcome api.Outcome, ok bool) {
	data, err := os.ReadFile(a.path(outcomeFile))
	return outcome, err == nil && json.Unmarshal(data, &outcome) == nil
}
