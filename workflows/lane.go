package workflows

import (
	"go.temporal.io/sdk/workflow"
)

// Temporal allows 2,000 pending activities, and a workflow task grows with
// each. Lanes keep a run below that without letting one stuck group, pool or
// fan-out take all the room.
const (
	maxInFlight = 1800
	workerLane  = 200
	widestLane  = 1000
)

type laneKey struct {
	mode                Mode
	group, pool, fanOut string
}

// lane admits jobs that compete for the same thing, by priority and then in order of arrival.
type lane struct {
	room     int // 0 for no limit
	occupied int
	pace     pace
	// lines has a line for each priority, after one for jobs that a debugger stepped.
	lines [6][]jobRef
}

type jobRef struct {
	job    *job
	ticket int
}

func (r *run) laneOf(j *job) *lane {
	n := j.node
	key, room := laneKey{mode: n.Mode}, 0
	switch {
	case j.fansOut():
		key.mode = Instant
	case j.item > 0:
		key.fanOut, room = n.Name, min(n.Parallel, widestLane)
	case n.Mode == OnWorker:
		key.group, key.pool, room = n.Group, n.Pool, min(max(r.plan.Slots[n.Group], workerLane), widestLane)
	case n.Mode == Polled:
		room = widestLane
	case n.Mode == OnServer && !n.Idle:
		key.group = "calls" // max_parallel may hold these back, and must not hold back waits behind them
	}
	l := r.laneByKey[key]
	if l == nil {
		l = &lane{room: room}
		if key.mode == OnWorker && key.pool == "" && key.fanOut == "" {
			l.pace.limit = max(r.plan.Slots[n.Group], slowestPace)
		}
		r.laneByKey[key] = l
		r.lanes = append(r.lanes, l)
	}
	return l
}

// enqueue puts a job in line, or holds it and the run at its breakpoint.
func (r *run) enqueue(j *job) {
	r.vacate(j)
	if j.item == 0 && j.node.AwaitsInputs {
		r.move(j, awaitingInputs)
		r.toCheckInputs = append(r.toCheckInputs, j)
		return
	}
	if j.item == 0 && j.node.Break {
		r.hold(j)
		return
	}
	r.move(j, queued)
	line := j.node.Priority
	if j.node.stepped {
		line = 0
	}
	l := r.laneOf(j)
	l.lines[line] = append(l.lines[line], jobRef{j, j.ticket})
}

// head is the lane's next job and its line, or nil.
func (l *lane) head() (*job, int) {
	for i := range l.lines {
		for len(l.lines[i]) > 0 {
			if first := l.lines[i][0]; first.job.ticket == first.ticket {
				return first.job, i
			}
			l.lines[i] = l.lines[i][1:]
		}
	}
	return nil, 0
}

// next is the most deserving job among the lanes' heads that fit accepts.
func (r *run) next(fit func(j *job, l *lane) bool) (best *job) {
	bestLine := 0
	for _, l := range r.lanes {
		j, line := l.head()
		if j != nil && fit(j, l) && (best == nil || line < bestLine || line == bestLine && j.ticket < best.ticket) {
			best, bestLine = j, line
		}
	}
	return best
}

func (r *run) fits(j *job, l *lane) bool {
	needsActivity := !j.fansOut() && (j.node.Mode == OnWorker || j.node.Mode == Polled)
	return (!r.held() || j.node.stepped) &&
		(l.room == 0 || l.occupied < l.room) && !l.paced() &&
		(r.plan.MaxParallel == 0 || !j.takesSeat() || r.seats < r.plan.MaxParallel) &&
		(!needsActivity || r.inFlight < maxInFlight && (r.leaving.IsZero() || j.node.stepped))
}

func (j *job) takesSeat() bool { return !j.node.Idle && !j.fansOut() }

// admit starts every job that there is room for.
func (r *run) admit(ctx workflow.Context) {
	for j := r.next(r.fits); j != nil; j = r.next(r.fits) {
		r.occupy(j, r.laneOf(j))
		r.start(ctx, j)
	}
	r.watchPaces(ctx)
}

func (r *run) occupy(j *job, l *lane) {
	j.lane = l
	r.count(j, +1)
}

// vacate gives back whatever room a job holds, and stops watching its attempt.
func (r *run) vacate(j *job) {
	if j.detach != nil {
		j.detach()
		j.detach = nil
		r.inFlight--
	}
	if j.lane != nil {
		r.count(j, -1)
		j.lane.pace.moved = true
		j.lane = nil
	}
}

func (r *run) count(j *job, by int) {
	j.lane.occupied += by
	if j.takesSeat() {
		r.seats += by
	}
	if j.node.Gate {
		r.gates += by
	}
	r.dirty = true
}
