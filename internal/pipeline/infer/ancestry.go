package infer

import (
	"math/big"
	"slices"
)

// ancestry has a bit for each ancestor of each task. A task in or below a circle has no row.
type ancestry []*big.Int

func (a ancestry) has(task, ancestor int) bool { return a[task] != nil && a[task].Bit(ancestor) == 1 }

// ancestry also lists the tasks that have a row, each after its needs.
func (o *ordering) ancestry() (rows ancestry, sorted []int) {
	rows = make(ancestry, len(o.needs))
	unmet, dependents := make([]int, len(o.needs)), make([][]int, len(o.needs))
	for task, needs := range o.needs {
		unmet[task] = len(needs)
		for _, need := range needs {
			dependents[need.Task] = append(dependents[need.Task], task)
		}
		if len(needs) == 0 {
			sorted = append(sorted, task)
		}
	}
	for i := 0; i < len(sorted); i++ {
		row := new(big.Int)
		for _, need := range o.needs[sorted[i]] {
			row.Or(row, rows[need.Task]).SetBit(row, need.Task, 1)
		}
		rows[sorted[i]] = row
		for _, next := range dependents[sorted[i]] {
			unmet[next]--
			if unmet[next] == 0 {
				sorted = append(sorted, next)
			}
		}
	}
	return rows, sorted
}

// circle finds one. Every task without a row needs another such, so following those must come round.
func (o *ordering) circle(rows ancestry) []Need {
	var path []Need
	place := map[int]int{}
	for task := slices.Index(rows, nil); ; {
		if start, met := place[task]; met {
			return path[start:]
		}
		next := o.needs[task][slices.IndexFunc(o.needs[task], func(need Need) bool { return rows[need.Task] == nil })]
		place[task] = len(path)
		path, task = append(path, Need{task, next.Table}), next.Task
	}
}
