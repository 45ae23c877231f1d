package control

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
	"github.com/tideway-dev/tideway/models"
)

// A worker asks for orders at least every ordersWait, and counts as gone after workerSilence.
const (
	ordersWait    = 10 * time.Second
	workerSilence = 3 * ordersWait
)

// Host is the service as a task worker sees it.
func (s *Service) Host() activities.Host { return host{s} }

type host struct{ *Service }

func (h host) Orders(ctx context.Context, hello api.Hello) (orders []api.Order, err error) {
	err = h.write(ctx, func(d desk) error {
		known, err := d.tx.Worker(hello.Worker)
		if err != nil {
			return err
		}
		draining := known != nil && known.Draining
		return models.Put(d.tx, &models.Worker{ID: hello.Worker, Name: hello.Name, Serves: hello.Groups, Slots: hello.Slots, Draining: draining, Seen: d.instant()})
	})
	if err != nil {
		return nil, err
	}
	order := func(a models.Attempt) api.Order {
		order := api.Order{Ref: refOf(&a), Stop: a.Stop != ""}
		if e, err := h.read(ctx).entryOf(order.Ref); err == nil { // otherwise its claim tells the group
			order.Group = e.group(e.task)
		}
		return order
	}
	tx := h.o.Store.Read(ctx)
	var held []models.Attempt
	if hello.Returning {
		if held, err = tx.HeldAttempts(hello.Worker); err != nil {
			return nil, err
		}
	}
	err = h.bells.await(ctx, ordersWait, func() (bool, error) {
		toStop, err := tx.AttemptsToStop(hello.Worker)
		orders = slices.DeleteFunc(derive.Each(toStop, order), func(o api.Order) bool { return slices.Contains(hello.Stopping, o.Ref) })
		worker, workerErr := tx.Worker(hello.Worker)
		if worker != nil && worker.Draining != hello.Draining {
			orders = append(orders, api.Order{Drain: &worker.Draining})
		}
		return hello.Returning || len(orders) > 0, errors.Join(err, workerErr)
	}, workerBell(hello.Worker))
	return append(orders, derive.Each(held, order)...), err
}

func refOf(a *models.Attempt) api.Ref {
	return api.Ref{Run: a.RunID, Task: a.Task, Item: a.Item, Attempt: a.Number}
}

// liveSlots counts, for each group that has a worker in contact, the slots of those that take new tasks.
func (d desk) liveSlots() (map[string]int, error) {
	workers, err := d.tx.WorkersSeenSince(models.At(d.now.Add(-workerSilence)))
	slots := map[string]int{}
	for _, worker := range workers {
		for i := 0; i < len(worker.Serves) && !worker.Draining; i++ {
			slots[worker.Serves[i]] += max(worker.Slots, 1)
		}
	}
	return slots, err
}

func (h host) Claim(ctx context.Context, claim api.Claim) (grant api.Grant, err error) {
	err = h.writeTask(ctx, claim.Ref, func(e entry) error {
		a, err := e.attempt(claim.Attempt)
		if err != nil {
			return err
		}
		resumed := a != nil
		if !resumed {
			var elsewhere string
			if a, elsewhere, err = e.admit(claim); err != nil || elsewhere != "" {
				grant.Status = api.Status{State: pipeline.Running, Worker: elsewhere, Bound: true, Group: e.group(e.task)}
				return err
			}
		} else if err := e.endIfUntrusted(a); err != nil {
			return err
		}
		if grant.Status = e.status(a); a == nil || a.Ended > 0 || a.Worker != claim.Worker {
			return nil
		}
		if grant.Spec, err = e.spec(); err != nil {
			return err
		}
		grant.Spec.Started, grant.Spec.Stop, grant.Spec.Resumed = a.Started.Time(), a.Stop != "", resumed && a.Worker != ""
		grant.Spec.Group, grant.Spec.SealKeys = e.group(e.task), h.runKeys(claim.Run)
		return nil
	})
	return grant, h.abortIfPermanent(ctx, claim.Run, err)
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
func (e entry) admit(claim api.Claim) (a *models.Attempt, elsewhere string, err error) {
	run := e.run
	if claim.Execution == "" || claim.Execution != run.Execution || e.row.State.Ended() || e.row.Skip ||
		run.State != pipeline.Running && (run.State != pipeline.Paused || !claim.Forced) {
		return nil, "", nil
	}
	home, obstacle := e.home(claim.Worker)
	if obstacle == nil && home != claim.Worker {
		return nil, home, nil
	} else if obstacle == nil {
		obstacle = e.checkGrants()
	}
	if _, ok := asMistake(obstacle); ok || api.Refused(obstacle) {
		if a, err = e.begin(claim.Attempt, ""); err == nil {
			err = e.conclude(a, api.Outcome{State: pipeline.Failed, Error: obstacle.Error()})
		}
		return a, "", err
	} else if obstacle != nil {
		return nil, "", obstacle
	}
	if e.pool(e.task) != "" {
		if ok, err := e.takeSlot(); !ok {
			return nil, "", err
		}
	}
	a, err = e.begin(claim.Attempt, claim.Worker)
	return a, "", err
}

// spec describes the task's current or next attempt to a worker.
func (e entry) spec() (*api.Spec, error) {
	settings, err := e.settings()
	return &api.Spec{
		Task: e.task, Inputs: e.inputs(settings), Memo: e.row.Memo, WaitingFor: e.row.WaitingFor, Unpinned: e.unpinned(settings),
		Environment: settings.Environments[cmp.Or(e.run.Launch.Environment, e.task.Environment, e.def.Environment)],
		Folder:      path.Dir(e.def.File), Files: e.def.version.Files, Root: e.def.version.Root, LineageHook: settings.LineageHook,
	}, err
}

func (h host) Lookup(ctx context.Context, lookup api.Lookup) (api.Found, error) {
	l, err := h.read(ctx).ledger(lookup.Ref.Run)
	if err != nil {
		return api.Found{}, err
	}
	if err := l.checkLookupTrust(lookup.Subject); err != nil {
		return api.Found{}, err
	}
	return l.lookupFor(lookup)
}

func (h host) File(_ context.Context, _ api.Ref, digest string) (io.ReadCloser, error) {
	file, err := h.o.Blobs.Open(digest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, api.NotFound("the server has no file with the digest %s", digest)
	} else if err != nil {
		return nil, err
	}
	return file, nil
}

func (h host) Note(ctx context.Context, note api.Note) error {
	err := h.writeTask(ctx, note.Ref, func(e entry) error {
		a, err := e.attempt(note.Ref.Attempt)
		if a == nil || a.Ended > 0 {
			return err
		}
		if err := e.pinCommits(note.Commits); err != nil {
			return err
		}
		a.Remote, a.Link = cmp.Or(note.Remote, a.Remote), cmp.Or(note.Link, a.Link)
		if len(note.Memo) > 0 {
			e.row.Memo = derive.Overlay(e.row.Memo, note.Memo)
		}
		if note.WaitingFor != "" {
			e.row.State, e.row.WaitingFor = pipeline.Waiting, note.WaitingFor
		}
		if err := models.Put(e.tx, a); err != nil {
			return err
		}
		return e.save()
	})
	return h.abortIfPermanent(ctx, note.Ref.Run, err)
}

// Finish fails an attempt whose outcome can never be stored, since its worker would offer that for ever.
func (h host) Finish(ctx context.Context, report api.Report) (api.Status, error) {
	status, err := h.finish(ctx, report)
	if models.Permanent(err) {
		report.Outcome = api.Outcome{State: pipeline.Failed, Error: "its result could not be stored: " + firstLine(err), Final: true}
		status, err = h.finish(ctx, report)
	}
	return status, h.abortIfPermanent(ctx, report.Ref.Run, err)
}

// abortIfPermanent turns an error that repeating cannot mend into the end of the run, and a refusal.
func (s *Service) abortIfPermanent(ctx context.Context, runID string, err error) error {
	if !models.Permanent(err) {
		return err
	}
	return cmp.Or(s.abort(ctx, runID, err), api.Conflict("the run has been ended: %s", firstLine(err)))
}

func (h host) finish(ctx context.Context, report api.Report) (status api.Status, err error) {
	err = h.writeTask(ctx, report.Ref, func(e entry) error {
		a, err := e.attempt(report.Ref.Attempt)
		switch {
		case err != nil:
			return err
		case a == nil || a.Worker != report.Worker:
			return api.Conflict("attempt %d of %s is not this worker's", report.Ref.Attempt, report.Ref.Label())
		case a.Ended == 0:
			err = e.conclude(a, report.Outcome)
		case a.Stop != "": // it was given up as lost, and its worker has now ended it
			a.Stop = ""
			err = models.Put(e.tx, a)
		}
		status = e.status(a)
		return err
	})
	return status, err
}

func (h host) KeptRuns(ctx context.Context, runs []string) ([]string, error) {
	return h.o.Store.Read(ctx).WholeRuns(runs)
}

func (h host) LiveRuns(ctx context.Context, runs []string) ([]string, error) {
	return h.o.Store.Read(ctx).LiveAmong(runs)
}
