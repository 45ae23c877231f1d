package lineage

import "slices"

// Rerun is a task to be run again in one run.
type Rerun struct {
	// Needs are the reruns that the run itself orders before this one, and After the others that must come first.
	Needs, After []int
}

// Stages numbers reruns so that each comes in a later stage than those that it
// is After, and in no earlier one than its Needs. It also gives an order that agrees
// with both. Where they make a circle it gives up an After: that job read earlier output.
func Stages(reruns []Rerun) (stages, order []int) {
	stages = make([]int, len(reruns))
	type successor struct{ rerun, gap int } // the gap is in stages: 0 for Needs, 1 for After
	unmet, next := make([]int, len(reruns)), make([][]successor, len(reruns))
	for i, r := range reruns {
		for gap, earlier := range [][]int{r.Needs, r.After} {
			for _, e := range earlier {
				unmet[i]++
				next[e] = append(next[e], successor{i, gap})
			}
		}
	}
	placed := make([]bool, len(reruns))
	place := func(i int) { placed[i], order = true, append(order, i) }
	for i := range reruns {
		if unmet[i] == 0 {
			place(i)
		}
	}
	for done := 0; done < len(reruns); done++ {
		if done == len(order) {
			place(inCircle(reruns, placed))
		}
		from := order[done]
		for _, s := range next[from] {
			if to := s.rerun; !placed[to] {
				stages[to] = max(stages[to], stages[from]+s.gap)
				unmet[to]--
				if unmet[to] == 0 {
					place(to)
				}
			}
		}
	}
	return stages, order
}

// inCircle goes back from the first unplaced rerun, each of which waits for another,
// until it comes round to one that waits for no need. Needs alone make no circle.
func inCircle(reruns []Rerun, placed []bool) int {
	unplaced := func(i int) bool { return !placed[i] }
	var passed set[int]
	for i := slices.Index(placed, false); ; {
		r := reruns[i]
		if need := slices.IndexFunc(r.Needs, unplaced); need >= 0 {
			i = r.Needs[need]
		} else if passed.add(i) {
			i = r.After[slices.IndexFunc(r.After, unplaced)]
		} else {
			return i
		}
	}
}
