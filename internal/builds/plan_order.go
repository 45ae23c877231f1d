package builds

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// order puts some planned builds in logical order, and has each wait for the earlier ones that write what it touches, or touch what it writes.
func (p *Planner) order(nodes []*node) []*Repeat {
	slices.SortFunc(nodes, func(a, b *node) int {
		return cmp.Or(cmp.Compare(a.Date, b.Date), cmp.Compare(a.FirstBegan, b.FirstBegan), cmp.Compare(b.ID, a.ID))
	})
	before := p.predecessors(nodes)
	sorted, index := inOrder(nodes, before)
	users := map[lineage.Dataset][]*node{}
	lateRows := map[*node][]*node{}
	for i, n := range sorted {
		earlier := before[n]
		for _, dataset := range n.next.Datasets() {
			for _, other := range conflicting(n, dataset, users[dataset]) {
				if n.bad && mayAddLateRows(n.next, other.next) {
					lateRows[other] = append(lateRows[other], n)
				} else {
					earlier = append(earlier, other)
				}
			}
			users[dataset] = append(users[dataset], n)
		}
		before[n] = slices.DeleteFunc(earlier, func(other *node) bool { return index[other] >= i })
	}
	if len(lateRows) > 0 {
		putLateRowsFirst(sorted, before, lateRows)
		sorted, index = inOrder(sorted, before)
	}

	repeats := make([]*Repeat, len(sorted))
	for i, n := range sorted {
		after := derive.Each(before[n], func(other *node) int { return index[other] })
		slices.Sort(after)
		repeats[i] = &Repeat{Build: n.Build, Reason: n.reason, Restores: !n.bad, After: slices.Compact(after)}
	}
	return repeats
}

// inOrder puts each build after its predecessors, and gives their places. It keeps the order
// that they have wherever it can, and gives up the link that would close a circle.
func inOrder(nodes []*node, before map[*node][]*node) (sorted []*node, index map[*node]int) {
	index = make(map[*node]int, len(nodes))
	var place func(*node)
	place = func(n *node) {
		if _, met := index[n]; met {
			return
		}
		index[n] = -1
		for _, earlier := range before[n] {
			place(earlier)
		}
		index[n] = len(sorted)
		sorted = append(sorted, n)
	}
	for _, n := range nodes {
		place(n)
	}
	return sorted, index
}

// conflicting lists the earlier users of a dataset that a build must not run beside.
func conflicting(n *node, dataset lineage.Dataset, users []*node) (found []*node) {
	for _, other := range slices.Backward(users) {
		// What a task without a range does to its table is not known, so its dates take turns.
		unknown := other.Job == n.Job && other.Part == n.Part && slices.ContainsFunc(n.next.Outputs, func(out lineage.Output) bool {
			return out.OfRunDate
		})
		if !unknown && !feedsAny(other.next, n.next) && !feedsAny(n.next, other.next) && !clash(other.next, n.next) {
			continue
		}
		found = append(found, other)
		if refills(other.next, lineage.Input{Dataset: dataset}) { // it has waited for all the rest
			break
		}
	}
	return found
}

// predecessors gives, for each build, those that logical order puts before it. It may leave out those of earlier dates.
func (p *Planner) predecessors(nodes []*node) map[*node][]*node {
	type dayOfDataset struct {
		dataset lineage.Dataset
		date    string
	}
	chosen := make(map[int64]*node, len(nodes))
	writers := map[dayOfDataset][]*Build{}
	ofRun := map[string][]*node{}
	for _, n := range nodes {
		chosen[n.ID] = n
		ofRun[n.RootRun()] = append(ofRun[n.RootRun()], n)
		for _, dataset := range n.next.Datasets() {
			if key := (dayOfDataset{dataset, n.Date}); n.next.Writes(dataset) {
				writers[key] = append(writers[key], n.next)
			}
		}
	}
	for _, list := range writers {
		sortWriters(list)
	}
	before := make(map[*node][]*node, len(nodes))
	link := func(first, then *node) {
		if first != nil && then != nil && first != then && chosen[first.ID] != nil {
			before[then] = append(before[then], first)
		}
	}
	for _, n := range nodes {
		for _, need := range slices.Concat(n.needs, n.optional) {
			link(need, n)
		}
		for _, source := range p.sourcesOf(n) {
			link(chosen[source.ID], n)
			for _, guard := range ofRun[source.RootRun()] {
				if guard.Guard && !n.Guard && feedsAny(source.Build, guard.next) && !p.declared(n.Build, guard.Build) {
					link(guard, n)
				}
			}
		}
		for _, id := range n.After {
			if followed := p.Build(id); followed != nil && followed.RootRun() != n.RootRun() { // only a run that has ended has outputs
				for _, other := range ofRun[followed.RootRun()] {
					link(other, n)
				}
			}
		}
		if len(ofRun[n.RootRun()]) <= maxComparedInRun {
			for _, other := range ofRun[n.RootRun()] {
				if p.declared(other.Build, n.Build) {
					link(other, n)
				}
			}
		}
		for _, in := range n.next.Inputs {
			// Whatever comes after the last write that it saw must wait until it has read.
			for _, w := range slices.Backward(writers[dayOfDataset{in.Dataset, n.Date}]) {
				if slices.ContainsFunc(p.sourcesOf(n), func(source Source) bool { return source.ID == w.ID }) {
					break
				}
				if Feeds(w, n.next, in) && (!p.comesBefore(w, n.next, in) || w.FirstEnded > n.FirstBegan && !w.Unbuilt) {
					link(n, chosen[w.ID])
				}
			}
		}
	}
	for _, n := range nodes {
		for _, out := range n.next.Outputs {
			list := writers[dayOfDataset{out.Dataset, n.Date}]
			for _, earlier := range list[:slices.Index(list, n.next)] {
				if clash(earlier, n.next) {
					link(chosen[earlier.ID], n)
				}
			}
		}
	}
	return before
}

// maxComparedInRun bounds the builds of one run that are compared in pairs for their needs. Beyond it, their data alone orders them.
const maxComparedInRun = 2000
