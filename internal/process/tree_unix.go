//go:build linux || darwin

package process

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// killTimeout is how long a process may take to die of KILL.
const killTimeout = 10 * time.Second

// tree finds and ends the descendants of a process. A process belongs to it if
// it is in the wrapper's session, carries the mark in its environment, or
// descends from one that belongs.
type tree struct {
	process     *Process
	owned       bool          // the wrapper's pid is known to be still ours, as a session's number
	sessionOnly bool          // spare those that left the wrapper's session
	known       map[int]int64 // start times by pid; a member stays one when it is orphaned
}

// members returns the tree's live processes, the wrapper included.
func (t *tree) members() ([]entry, error) {
	table, err := sharedTable.get()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	leader := t.process.pid
	if alive, _ := t.process.alive(); alive {
		t.owned = true
	}
	found := slices.Clone(table.byMark[t.process.id])
	for pid, started := range t.known {
		if e, ok := table.byPid[pid]; ok && e.started == started {
			found = append(found, e)
		}
	}
	t.owned = t.owned || slices.ContainsFunc(found, func(e entry) bool { return e.session == leader })
	if t.owned {
		found = append(found, table.bySession[leader]...)
	}

	var members []entry
	t.known = map[int]int64{}
	for i := 0; i < len(found); i++ {
		e := found[i]
		if _, seen := t.known[e.pid]; !seen && (!t.sessionOnly || e.session == leader) {
			t.known[e.pid] = e.started
			members = append(members, e)
			found = append(found, table.byParent[e.pid]...)
		}
	}
	return members, nil
}

// stop sends TERM or INT, once, so that what a handler starts to clean up can finish.
func (t *tree) stop(killAt time.Time) error {
	members, err := t.members()
	if err != nil {
		return err
	}
	pause := time.Millisecond
	for t.launching(members) && time.Now().Before(killAt) {
		pause = sleep(pause)
		members, err = t.members()
		if err != nil {
			return err
		}
	}
	if len(members) == 0 {
		return nil
	}
	request := syscall.SIGTERM
	if r, _ := readRecord(t.process.path); r.interrupts { // without a record, TERM will do
		request = syscall.SIGINT
	}
	for _, signal := range []syscall.Signal{request, syscall.SIGCONT} {
		// Signalling the group also reaches what was forked since we looked.
		if t.owned {
			_ = syscall.Kill(-t.process.pid, signal)
		}
		for _, e := range members {
			if !t.owned || e.group != t.process.pid {
				_ = syscall.Kill(e.pid, signal)
			}
		}
	}
	return t.end(killAt)
}

// launching reports whether the wrapper has yet to run its program. A signal
// sent now would be caught by the wrapper, and never reach the program.
func (t *tree) launching(members []entry) bool {
	wrapper := t.process.pid
	return slices.ContainsFunc(members, func(e entry) bool { return e.pid == wrapper }) &&
		!slices.ContainsFunc(members, func(e entry) bool { return e.parent == wrapper && e.execed })
}

// await returns the members that are still there at the deadline.
func (t *tree) await(ctx context.Context, deadline time.Time) ([]entry, error) {
	for pause := time.Millisecond; ; pause = sleep(min(pause, max(0, time.Until(deadline)))) {
		members, err := t.members()
		if err == nil && len(members) == 0 {
			// One look can miss a process that forks and exits while the table is read.
			members, err = t.members()
		}
		if err != nil || len(members) == 0 || !time.Now().Before(deadline) {
			return members, err
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// end waits for the tree to go, and kills what is left at killAt.
func (t *tree) end(killAt time.Time) error {
	members, err := t.await(context.Background(), killAt)
	if err != nil {
		return err
	}
	start := time.Now()
	for len(members) > 0 {
		var pids []int
		for _, e := range members {
			pids = append(pids, e.pid)
			// The wrapper gets time to record how its program ended.
			if e.pid != t.process.pid || time.Since(start) > killTimeout/2 {
				_ = syscall.Kill(e.pid, syscall.SIGKILL)
			}
		}
		if time.Since(start) > killTimeout {
			return fmt.Errorf("processes %v survive KILL: they belong to another user, or hang in the kernel", pids)
		}
		members, err = t.await(context.Background(), time.Now().Add(10*time.Millisecond))
		if err != nil {
			return err
		}
	}
	return nil
}
