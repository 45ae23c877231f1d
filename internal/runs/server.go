package runs

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// A worker polls for commands at least every commandsWait, and counts as gone after workerSilence.
const (
	commandsWait  = 10 * time.Second
	workerSilence = 3 * commandsWait
)

// Server is the service as a task worker sees it.
func (s *Service) Server() activities.Server { return localServer{s} }

type localServer struct{ s *Service }

func (server localServer) PollCommands(ctx context.Context, status api.WorkerStatus) (commands []api.WorkerCommand, err error) {
	err = server.s.db.Write(ctx, func(tx txn.Tx) error {
		known, err := tx.Rows.Worker(status.Worker)
		if err != nil {
			return err
		}
		draining := known != nil && known.Draining
		return models.Put(
			tx.Rows,
			&models.Worker{
				ID:       status.Worker,
				Name:     status.Name,
				Serves:   status.Groups,
				Slots:    status.Slots,
				Draining: draining,
				Seen:     tx.Instant(),
			},
		)
	})
	if err != nil {
		return nil, err
	}
	command := func(a models.Attempt) api.WorkerCommand {
		command := api.WorkerCommand{Ref: RefOf(&a), Stop: a.Stop != ""}
		if t, err := server.s.FindTask(server.s.db.Read(ctx), command.Ref); err == nil { // otherwise its claim tells the group
			command.Group = t.Run.Group(t.Def)
		}
		return command
	}
	rows := server.s.db.Store.Read(ctx)
	var held []models.Attempt
	if status.Returning {
		if held, err = rows.HeldAttempts(status.Worker); err != nil {
			return nil, err
		}
	}
	err = server.s.db.Notifier.Await(ctx, commandsWait, func() (bool, error) {
		toStop, err := rows.AttemptsToStop(status.Worker)
		commands = slices.DeleteFunc(
			derive.Each(toStop, command),
			func(o api.WorkerCommand) bool { return slices.Contains(status.Stopping, o.Ref) },
		)
		worker, workerErr := rows.Worker(status.Worker)
		if worker != nil && worker.Draining != status.Draining {
			commands = append(commands, api.WorkerCommand{Drain: &worker.Draining})
		}
		return status.Returning || len(commands) > 0, errors.Join(err, workerErr)
	}, workerKey(status.Worker))
	return append(commands, derive.Each(held, command)...), err
}

// RefOf names an attempt.
func RefOf(a *models.Attempt) api.Ref {
	return api.Ref{Run: a.RunID, Task: a.Task, Item: a.Item, Attempt: a.Number}
}

// liveSlots counts, for each group that has a worker in contact, the slots of those that take new tasks.
func (s *Service) liveSlots(tx txn.Tx) (map[string]int, error) {
	workers, err := tx.Rows.WorkersSeenSince(models.At(tx.Now.Add(-workerSilence)))
	slots := map[string]int{}
	for _, worker := range workers {
		if worker.Draining {
			continue
		}
		for _, group := range worker.Serves {
			slots[group] += max(worker.Slots, 1)
		}
	}
	return slots, err
}

func (server localServer) Claim(ctx context.Context, claim api.Claim) (grant api.Grant, err error) {
	err = server.s.writeTask(ctx, claim.Ref, func(t Task) error {
		a, err := t.attempt(claim.Attempt)
		if err != nil {
			return err
		}
		resumed := a != nil
		if !resumed {
			var elsewhere string
			a, elsewhere, err = t.admit(claim)
			if err != nil || elsewhere != "" {
				grant.Status = api.Status{State: pipeline.Running, Worker: elsewhere, Bound: true, Group: t.Run.Group(t.Def)}
				return err
			}
		} else if err := t.endIfUntrusted(a); err != nil {
			return err
		}
		grant.Status = t.status(a)
		if a == nil || a.Ended > 0 || a.Worker != claim.Worker {
			return nil
		}
		if grant.Spec, err = t.spec(); err != nil {
			return err
		}
		grant.Spec.Started, grant.Spec.Stop, grant.Spec.Resumed = a.Started.Time(), a.Stop != "", resumed && a.Worker != ""
		grant.Spec.Group, grant.Spec.SealKeys = t.Run.Group(t.Def), server.s.runKeys(claim.Run)
		return nil
	})
	return grant, server.s.abortIfPermanent(ctx, claim.Run, err)
}

// runKeys derives a key for a run from each of the server's. They open nothing that the server has sealed.
func (s *Service) runKeys(run string) [][]byte {
	return derive.Each(s.o.Keys, func(key string) []byte {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte("the secrets of run " + run))
		return mac.Sum(nil)
	})
}

// admit begins a claimed attempt. It gives none if things have changed since
// that was sent, or if it is bound to another worker, which it names.
func (t Task) admit(claim api.Claim) (a *models.Attempt, elsewhere string, err error) {
	run := t.Run.Row
	if claim.Execution == "" || claim.Execution != run.Execution || t.Row.State.Ended() || t.Row.Skip ||
		run.State != pipeline.Running && (run.State != pipeline.Paused || !claim.Forced) {
		return nil, "", nil
	}
	home, obstacle := t.boundWorker(claim.Worker)
	if obstacle == nil && home != claim.Worker {
		return nil, home, nil
	} else if obstacle == nil {
		obstacle = t.checkGrants()
	}
	if _, ok := asUserError(obstacle); ok || api.Refused(obstacle) {
		if a, err = t.beginAttempt(claim.Attempt, ""); err == nil {
			err = t.endAttempt(a, api.Outcome{State: pipeline.Failed, Error: obstacle.Error()})
		}
		return a, "", err
	} else if obstacle != nil {
		return nil, "", obstacle
	}
	if t.Run.pool(t.Def) != "" {
		if ok, err := t.takeSlot(); !ok {
			return nil, "", err
		}
	}
	a, err = t.beginAttempt(claim.Attempt, claim.Worker)
	return a, "", err
}

// spec describes the task's current or next attempt to a worker.
func (t Task) spec() (*api.Spec, error) {
	settings, err := t.Run.Settings()
	return &api.Spec{
		Task: t.Def, Inputs: t.Inputs(settings), Memo: t.Row.Memo, WaitingFor: t.Row.WaitingFor, Unpinned: t.unpinned(settings),
		Environment: settings.Environments[cmp.Or(t.Run.Row.Launch.Environment, t.Def.Environment, t.Run.Def.Environment)],
		Folder:      path.Dir(t.Run.Def.File), Files: t.Run.Def.Version.Files, Root: t.Run.Def.Version.Root, LineageHook: settings.LineageHook,
		Debug: t.Run.Row.Debug,
	}, err
}

func (server localServer) Lookup(ctx context.Context, lookup api.Lookup) (api.Found, error) {
	r, err := server.s.FindRun(server.s.db.Read(ctx), lookup.Ref.Run)
	if err != nil {
		return api.Found{}, err
	}
	if err := r.checkLookupTrust(lookup.Subject); err != nil {
		return api.Found{}, err
	}
	if lookup.Subject == api.SubjectOverwritten {
		return server.s.overwritten(ctx, lookup)
	}
	return r.lookupFor(lookup)
}

func (server localServer) File(_ context.Context, _ api.Ref, digest string) (io.ReadCloser, error) {
	file, err := server.s.o.Blobs.Open(digest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, api.NotFound("the server has no file with the digest %s", digest)
	} else if err != nil {
		return nil, err
	}
	return file, nil
}

func (server localServer) Note(ctx context.Context, note api.Note) error {
	err := server.s.writeTask(ctx, note.Ref, func(t Task) error {
		a, err := t.attempt(note.Ref.Attempt)
		if a == nil || a.Ended > 0 {
			return err
		}
		if err := t.Run.pinCommits(note.Commits); err != nil {
			return err
		}
		if err := t.noteNodes(a.Number, note.Nodes); err != nil {
			return err
		}
		a.Remote, a.Link = cmp.Or(note.Remote, a.Remote), cmp.Or(note.Link, a.Link)
		t.Row.Progress = cmp.Or(note.Progress, t.Row.Progress)
		if len(note.Memo) > 0 {
			t.Row.Memo = derive.Overlay(t.Row.Memo, note.Memo)
		}
		if note.WaitingFor != "" {
			t.Row.Wait(api.WaitPoll, note.WaitingFor)
		}
		if err := models.Put(t.Tx.Rows, a); err != nil {
			return err
		}
		return t.Save()
	})
	return server.s.abortIfPermanent(ctx, note.Ref.Run, err)
}

// Finish fails an attempt whose outcome can never be stored, since its worker would offer that for ever.
func (server localServer) Finish(ctx context.Context, report api.Report) (api.Status, error) {
	status, err := server.finish(ctx, report)
	if models.Permanent(err) {
		report.Outcome = api.Outcome{State: pipeline.Failed, Error: "its result could not be stored: " + txn.FirstLine(err), Final: true}
		status, err = server.finish(ctx, report)
	}
	return status, server.s.abortIfPermanent(ctx, report.Ref.Run, err)
}

// abortIfPermanent turns an error that repeating cannot mend into the end of the run, and a refusal.
func (s *Service) abortIfPermanent(ctx context.Context, runID string, err error) error {
	if !models.Permanent(err) {
		return err
	}
	return cmp.Or(s.abort(ctx, runID, err), api.Conflict("the run has been ended: %s", txn.FirstLine(err)))
}

func (server localServer) finish(ctx context.Context, report api.Report) (status api.Status, err error) {
	err = server.s.writeTask(ctx, report.Ref, func(t Task) error {
		a, err := t.attempt(report.Ref.Attempt)
		switch {
		case err != nil:
			return err
		case a == nil || a.Worker != report.Worker:
			return api.Conflict("attempt %d of %s is not this worker's", report.Ref.Attempt, report.Ref.Label())
		case a.Ended == 0:
			err = t.endAttempt(a, report.Outcome)
		case a.Stop != "": // it was given up as lost, and its worker has now ended it
			a.Stop = ""
			err = models.Put(t.Tx.Rows, a)
		}
		status = t.status(a)
		return err
	})
	return status, err
}

func (server localServer) KeptRuns(ctx context.Context, runs []string) ([]string, error) {
	return server.s.db.Store.Read(ctx).WholeRuns(runs)
}

func (server localServer) LiveRuns(ctx context.Context, runs []string) ([]string, error) {
	return server.s.db.Store.Read(ctx).LiveAmong(runs)
}
