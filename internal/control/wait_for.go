package control

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// verdict is how a wait stands. It is over when nothing is missing.
type verdict struct {
	missing string
	outputs pipeline.Values
	topics  []string
}

func (e entry) waitFor() (*api.Outcome, error) {
	if launch := e.run.Launch; launch.IgnoreWaits || e.run.Trial {
		return success(nil), nil
	}
	v, err := e.weigh(*e.task.WaitFor)
	if err == nil && v.missing == "" && e.row.WaitingFor != "" {
		var lent bool
		if lent, err = e.turnIsLent(); lent {
			v.missing, v.topics = "an earlier run to give back its turn", []string{pipelineTopic(e.run.PipelineID)}
		}
	}
	if err != nil || v.missing == "" {
		return success(v.outputs), err
	}
	if v.missing == e.row.WaitingFor {
		return nil, nil
	}
	if err := e.waitOn(e.row.Key(), v.topics...); err != nil {
		return nil, err
	}
	if e.takesTurns() {
		if err := e.passTurn(); err != nil {
			return nil, err
		}
	}
	return nil, e.wait(v.missing)
}

func (l ledger) weigh(w pipeline.WaitFor) (group verdict, err error) {
	if w.Pipeline != "" {
		return l.weighOne(w)
	}
	var missing []string
	for _, member := range slices.Concat(w.All, w.Any) {
		v, err := l.weigh(member)
		switch {
		case err != nil, v.missing == "" && len(w.Any) > 0:
			return verdict{}, err
		case v.missing != "" && member.Pipeline == "":
			missing = append(missing, "("+v.missing+")")
		case v.missing != "":
			missing = append(missing, v.missing)
		}
		group.topics = append(group.topics, v.topics...)
	}
	if group.missing = strings.Join(missing, "; and "); len(w.Any) > 0 {
		group.missing = strings.Join(missing, "; or ")
	}
	return group, nil
}

// upstream is the pipeline that a wait is for, and the period.
type upstream struct {
	ledger // of the run that waits
	pipeline.WaitFor
	row   *models.Pipeline
	def   *definition
	clock pipeline.Clock
	days  calendar.Calendar
	span  calendar.Span
}

func (l ledger) weighOne(w pipeline.WaitFor) (verdict, error) {
	u, err := l.upstream(w)
	if err != nil {
		return verdict{}, err
	}
	v := verdict{topics: []string{pipelineTopic(u.row.ID), projectTopic(u.row.Project)}}
	what := u.row.Project + "/" + u.row.Name
	if w.Task != "" {
		what = fmt.Sprintf("task %q of %s", w.Task, what)
		v.topics = append(v.topics, taskTopic(u.row.ID, w.Task))
	}
	slots, err := u.slots()
	if err != nil {
		return v, err
	}
	if u.row.ID == l.run.PipelineID {
		if slots, err = u.sinceFirstRun(slots); err != nil || len(slots) == 0 {
			return v, err
		}
	}
	if err := u.match(slots); err != nil {
		return v, err
	}
	var missing []string
	var latest *models.Run
	for _, s := range slots {
		if s.state == pipeline.Succeeded || s.state == pipeline.Disabled {
			latest = s.run
		} else {
			missing = append(missing, s.describe())
		}
	}
	switch {
	case w.Require == pipeline.RequireAny && latest == nil:
		if latest, err = u.anySuccess(); latest == nil {
			v.missing = fmt.Sprintf("%s to succeed on any of: %s", what, cmp.Or(abridge(missing), u.span.First.String()+" to "+u.span.Last.String()))
		}
	case w.Require != pipeline.RequireAny && len(missing) > 0:
		v.missing = fmt.Sprintf("%s to succeed on %s", what, abridge(missing))
	}
	if latest != nil {
		v.outputs = latest.Outputs
	}
	return v, err
}

func (l ledger) upstream(w pipeline.WaitFor) (u upstream, err error) {
	u = upstream{ledger: l, WaitFor: w}
	if u.row, err = l.linked(w.Pipeline); err != nil {
		return u, err
	}
	if u.def, err = l.numbered(u.row, 0); err != nil {
		return u, err
	}
	var theirs pipeline.Settings
	if u.clock, theirs, err = l.clockOf(u.row.Project, u.def); err != nil {
		return u, err
	}
	u.days = theirs.Calendars[u.clock.Calendar]
	ours, err := l.settings()
	if err != nil {
		return u, err
	}
	// Business days are the waiting pipeline's own, or else the upstream's.
	businessDays, ok := ours.Calendars[l.inputs(ours).Calendar]
	if !ok {
		if businessDays = u.days; u.clock.Calendar == "" {
			businessDays = pipeline.WorkingWeek()
		}
	}
	if u.span, err = w.Period.Span(l.date(), l.time(), businessDays); err != nil {
		return u, mistake{err}
	}
	return u, nil
}
