package catalog

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// An attempt with nodes is one job in the graph, and a build for each node.

// nodeBuild is the build of a node. One that failed is a check, and only passes its verdict.
type nodeBuild struct {
	*builds.Build
	failed bool
}

// readNodes is readEvidence for an attempt with nodes.
func (s *Service) readNodes(r runs.Run, attempt *models.Attempt) (attemptLineage, error) {
	job, evidence := r.Job(attempt.Task), attempt.Evidence
	known := knownColumns{tx: r.Tx, scope: r.Row.Scope()}
	records := lineage.TraceNodes(job, evidence.Nodes, known.of)
	rec := newRecord{
		ref: runs.RefOf(attempt), date: r.Row.Date, at: attempt.Ended, versionID: r.Row.VersionID, debug: r.Row.Debug, merge: mergeNever,
	}
	rec.unbuilt = map[lineage.Dataset]bool{}
	for _, table := range evidence.Unbuilt {
		rec.unbuilt[table.Dataset] = true
	}
	// What the task states beyond its nodes is a build of the task itself.
	ofNodes := lineage.Join(job, records)
	stated := evidence.Without(slices.AppendSeq(ofNodes.Datasets(lineage.Read, lineage.Written), maps.Keys(rec.unbuilt)))
	if evidence.SomeNodes { // the others may account for it
		stated = &lineage.Evidence{Gaps: evidence.Gaps}
	}
	records = append(records, lineage.Trace(job, stated, known.of))
	if known.err != nil {
		return attemptLineage{}, known.err
	}
	unknown := make([]bool, len(records))
	for i := range records {
		part := newRecord{Record: records[i]}
		if err := part.addViewGaps(r.Tx); err != nil {
			return attemptLineage{}, err
		}
		records[i], unknown[i] = part.Record, part.gapKind() == lineage.GapInJob
		for j := 0; i < len(evidence.Nodes) && j < len(part.Gaps); j++ {
			part.Gaps[j] = evidence.Nodes[i].ID + ": " + part.Gaps[j]
		}
		rec.viewGaps += part.viewGaps
	}
	rec.Record = lineage.Join(job, append(slices.Clip(records), lineage.TraceUnbuilt(job, evidence.Unbuilt)))
	switch {
	case evidence.SomeNodes || attempt.State != pipeline.Succeeded:
		rec.merge = mergeAlways
	case attempt.Item > 0:
		rec.merge = mergeWithinRun
	}
	traced := attemptLineage{attempt: attempt, record: rec}
	if rec.debug {
		return traced, nil
	}

	whole, repeat, err := s.attemptBuild(r, attempt, rec.Record)
	if err != nil {
		return attemptLineage{}, err
	}
	traced.record.build, traced.record.repeat = whole, repeat
	traced.record.nodes = nodeBuilds(whole, evidence.Nodes, records, unknown)
	outside := slices.DeleteFunc(slices.Clone(whole.Inputs), func(in lineage.Input) bool { return whole.Writes(in.Dataset) })
	whole.Inputs = nil
	join(whole, []*builds.Build{{Ranges: lineage.Ranges{Inputs: outside}}}) // each once
	traced.warnings, err = s.earlyReads(r, whole)
	if err == nil && s.o.OpenLineage != nil {
		traced.events, err = outgoingEvents(r, attempt, rec.Record)
	}
	if err != nil {
		return attemptLineage{}, fmt.Errorf("read the nodes of %s: %w", attempt.Task, err)
	}
	return traced, nil
}

// nodeBuilds makes the builds of an attempt's nodes from that of the whole. The last record is the task's own.
// Failed checks come last, so that no check that passed can lift what they reject.
func nodeBuilds(whole *builds.Build, nodes []lineage.NodeEvidence, records []lineage.Record, unknown []bool) []nodeBuild {
	onServer := serverClock(whole, nodes)
	var passed, failed []nodeBuild
	for i, record := range records {
		b := *whole
		b.SetRanges(record.Ranges)
		b.Unknown, b.Guard = unknown[i], false
		if i == len(nodes) {
			passed = append(passed, nodeBuild{Build: &b})
			break
		}
		node := nodes[i]
		b.Node, b.Part, b.Guard = node.ID, txn.DerivedID(whole.Part, node.ID), node.Guard
		if node.Failed {
			b.Began = whole.Ended
			failed = append(failed, nodeBuild{&b, true})
			continue
		}
		b.Began, b.Ended = onServer(node.Began), onServer(node.Ended)
		passed = append(passed, nodeBuild{Build: &b})
	}
	return append(passed, failed...)
}

// serverClock moves a worker's times into their attempt, by as little as it takes.
func serverClock(attempt *builds.Build, nodes []lineage.NodeEvidence) func(time.Time) builds.Instant {
	instant := func(at time.Time) builds.Instant { return builds.Instant(models.At(at)) }
	if len(nodes) == 0 {
		return instant
	}
	first, last := instant(nodes[0].Began), instant(nodes[0].Ended)
	for _, node := range nodes {
		first, last = min(first, instant(node.Began)), max(last, instant(node.Ended))
	}
	shift := max(attempt.Began-first, min(attempt.Ended-last, 0))
	return func(at time.Time) builds.Instant { return min(instant(at)+shift, attempt.Ended) }
}

// addNodes stores the builds of a record's nodes.
func (f *flagger) addNodes(rec newRecord) {
	for _, node := range rec.nodes {
		b := rec.counted(node.Build)
		if !node.failed {
			f.add(b, rec.repeat)
			continue
		}
		var verdicts []lineage.Check
		for _, in := range b.Inputs { // which for a view are its tables
			verdicts = append(verdicts, lineage.Check{Dataset: in.Dataset})
		}
		f.reject(b, verdicts)
	}
}

// nodeGuards lists the other tasks of a producer's pipeline that have lately checked a dataset in a node, which no definition shows.
func (s *Service) nodeGuards(r *Record, p *producer, dataset lineage.Dataset) (guards []lineage.Job) {
	def := r.Pipeline(p.task)
	if def == nil {
		return nil
	}
	for _, task := range def.Tasks {
		if task.Name == p.task.Task || !s.o.TaskTypes.HasNodes(task) {
			continue
		}
		job := p.task.Sibling(task.Name)
		checks := func(b *builds.Build) bool { return b.Guard && b.Reads(dataset) }
		if slices.ContainsFunc(r.Decode(r.tx.Rows.LatestBuildsOn(job, models.SideOf(dataset, lineage.Read))), checks) {
			guards = append(guards, job)
		}
	}
	return guards
}

// withEarlierChecks adds to some results the stored ones of other names, for an attempt that ran only some of its checks.
func withEarlierChecks(tx txn.Tx, rec newRecord, dataset lineage.Dataset, results []lineage.Check) ([]lineage.Check, error) {
	rows, err := rec.graph(tx).Checks([]lineage.Dataset{dataset})
	for _, row := range rows {
		if row.RunID != rec.ref.Run || row.Task != rec.Job.Task {
			continue
		}
		for _, earlier := range row.Results {
			if !slices.ContainsFunc(results, func(c lineage.Check) bool { return c.Name == earlier.Name }) {
				results = append(results, earlier)
			}
		}
	}
	return results, err
}
