package workflows

import (
	"slices"
	"sort"

	"go.temporal.io/sdk/workflow"
)

// Temporal allows 2,000 pending activities, and a workflow task grows with
// each. Lanes keep a run below that without letting one stuck group, pool or
// fan-out take all the room.
const (
	maxInFlight = 1800
	laneWidth   = 200
	// mostServerItems bounds the runs that one fan-out calls at once.
	mostServerItems = 1000
)

type laneKey struct {
	mode                Mode
	group, pool, fanOut string
}

// lane admits jobs that compete for the same thing, by priority and then in order of arrival.
type lane struct {
	room      int // for places of either kind; 0 for no limit
	width     int // for unclaimed places; 0 for no limit
	occupied  int
	unclaimed int
	pace      pace
	listSize  int // how many jobs an offer may hold
	// lines has a line for each priority, after one for jobs that a debugger stepped.
	lines [6][]entry
}

type entry struct {
	jobRef
	arrival int
}

// place is room in a lane, and with it a seat under max_parallel.
type place struct {
	lane *lane
	kind placeKind
	seat bool
	gate bool
}

type placeKind int

const (
	unclaimed placeKind = iota // in line for a pool, or offered
	claimed
)

type jobRef struct {
	job    *job
	ticket int
}

func (r *run) laneOf(j *job) *lane {
	n := j.node
	key, room, width := laneKey{mode: n.Mode}, 0, 0
	if n.Mode == OnWorker || n.Mode == Polled {
		width = laneWidth
	}
	switch {
	case j.fansOut():
		key.mode, width = Instant, 0
	case j.item > 0:
		key.fanOut, room = n.Name, n.Parallel
		if n.Mode == OnServer {
			room = min(room, mostServerItems)
		}
	case n.Mode == OnWorker || n.Mode == Polled:
		key.group, key.pool = n.Group, n.Pool
	case n.Mode == OnServer && !n.Idle:
		key.group = "calls" // max_parallel may hold these back, and must not hold back waits behind them
	}
	l := r.laneByKey[key]
	if l == nil {
		l = &lane{room: room, width: width}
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
	if !j.offered {
		j.arrival, j.ready = j.ticket, r.now
	}
	l := r.laneOf(j)
	at := sort.Search(len(l.lines[line]), func(i int) bool { return l.lines[line][i].arrival > j.arrival })
	l.lines[line] = slices.Insert(l.lines[line], at, entry{jobRef{j, j.ticket}, j.arrival})
}

// length is how many jobs wait in the lane, or a few more.
func (l *lane) length() (length int) {
	for _, line := range l.lines {
		length += len(line)
	}
	return length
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
		if j != nil && fit(j, l) && (best == nil || line < bestLine || line == bestLine && j.arrival < best.arrival) {
			best, bestLine = j, line
		}
	}
	return best
}

func (r *run) fits(j *job, l *lane) bool {
	needsActivity := !j.fansOut() && (j.node.Mode == OnWorker || j.node.Mode == Polled)
	return (!r.held() || j.node.stepped) &&
		(l.room == 0 || l.occupied < l.room) && (l.width == 0 || l.unclaimed < l.width) && !l.paced() &&
		(r.plan.MaxParallel == 0 || !j.takesSeat() || r.seats < r.plan.MaxParallel) &&
		(!needsActivity || r.inFlight < maxInFlight && (r.leaving.IsZero() || j.node.stepped))
}

func (j *job) takesSeat() bool { return !j.node.Idle && !j.fansOut() }

// admit starts every job that there is room for.
func (r *run) admit(ctx workflow.Context) {
	for j := r.next(r.fits); j != nil; j = r.next(r.fits) {
		j.place = r.occupy(j, unclaimed)
		r.start(ctx, j)
	}
}

// occupy takes a place in a job's lane.
func (r *run) occupy(j *job, kind placeKind) *place {
	p := &place{lane: r.laneOf(j), kind: kind, seat: j.takesSeat(), gate: j.node.Gate}
	r.count(p, +1)
	return p
}

func (r *run) free(p *place) {
	r.count(p, -1)
	p.lane.pace.moved = true
}

// vacate gives back whatever room a job holds, and stops waiting for its attempt.
func (r *run) vacate(j *job) {
	if j.offer != nil {
		r.leaveOffer(j)
	}
	if j.unmark != nil {
		j.unmark()
		j.unmark = nil
		r.marks--
	}
	if j.place != nil {
		r.free(j.place)
		j.place = nil
	}
}

func (r *run) count(p *place, by int) {
	p.lane.occupied += by
	if p.kind == unclaimed {
		p.lane.unclaimed += by
	}
	if p.seat {
		r.seats += by
	}
	if p.gate {
		r.gates += by
	}
	r.dirty = true
}
