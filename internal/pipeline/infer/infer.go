// Package infer works out which tasks must come before which, from the tables that they use.
package infer

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Access is a set of things that a task does with a table, or with another object of a database.
type Access uint16

// The accesses.
const (
	Reads     Access = 1 << iota
	Checks           // readers wait for it
	Writes           // gives it rows, takes rows away, alters it or drops it
	Creates          // without Writes, it only makes the table empty
	Refreshes        // fills a materialized view, or writes through a view, that another task may create
	Removes          // drops or replaces a table, besides writing it
	Drops            // removes an object that is not a table

	// The rest are told from words alone, so they give way where they would close a circle.
	Follows  // is best done once the table is written
	Awaits   // is Follows where no other needs see to that already
	Requires // needs it only to exist
	Equips   // gives it an index, a trigger or a partition, which its writers may count on
	Defines  // makes an object that is not a table
	Alters   // changes such an object for its users
	Mentions // may use such an object
)

// Task is a task at some position in a list.
type Task struct {
	// Needs are the positions that its author has written.
	Needs []int
	Uses  map[string]Access
}

// Need is an inferred need: the task at a position, and a table that is the reason.
type Need struct {
	Task  int
	Table string
}

// Clash is two tasks that write a table, with nothing to order them.
type Clash struct {
	Table         string
	First, Second int
	// Dropped says that the Table is another kind of object, which the First drops and the Second counts on.
	Dropped bool
}

// Order is what has been inferred. It holds only if there is neither a Circle nor a Clash.
type Order struct {
	Needs [][]Need
	// Circle lists tasks of which each needs the next, and the last the first. The Table of a written need is empty.
	Circle  []Need
	Clashes []Clash
}

type ordering struct {
	tasks []Task
	// users has the tasks that use each table.
	users map[string][]int
	// needs has the written ones first.
	needs [][]Need
	has   map[[2]int]bool
}

// Needs orders tasks whose written needs form no circle.
func Needs(tasks []Task) Order {
	o := &ordering{tasks: tasks, users: map[string][]int{}, needs: make([][]Need, len(tasks)), has: map[[2]int]bool{}}
	for i, t := range tasks {
		for _, need := range t.Needs {
			o.needs[i], o.has[[2]int{i, need}] = append(o.needs[i], Need{Task: need}), true
		}
		for table := range t.Uses {
			o.users[table] = append(o.users[table], i)
		}
	}
	tables := derive.Keys(o.users)
	written, _ := o.ancestry()
	for _, table := range tables {
		o.byRows(table, func(task, need int) {
			if !written.has(need, task) { // reading what a later task writes is reading the last run's
				o.add(task, Need{need, table})
			}
		})
	}
	all, sorted := o.ancestry()
	if len(sorted) < len(tasks) {
		return Order{Circle: o.circle(all)}
	}
	order := Order{Clashes: o.placeDrops(tables, all)}
	all, sorted = o.ancestry()
	order.Clashes = append(order.Clashes, o.clashes(tables, all, sorted)...)
	o.addWishes(tables, all)
	for i, needs := range o.needs {
		order.Needs = append(order.Needs, needs[len(tasks[i].Needs):])
	}
	return order
}

func (o *ordering) add(task int, need Need) {
	if edge := [2]int{task, need.Task}; task != need.Task && !o.has[edge] {
		o.needs[task], o.has[edge] = append(o.needs[task], need), true
	}
}

// with lists the tasks that have any of some accesses to a table, and none of some others.
func (o *ordering) with(table string, some, none Access) []int {
	return slices.DeleteFunc(slices.Clone(o.users[table]), func(i int) bool {
		access := o.tasks[i].Uses[table]
		return access&some == 0 || access&none != 0
	})
}

func pairs(tasks, needs []int, visit func(task, need int)) {
	for _, task := range tasks {
		for _, need := range needs {
			visit(task, need)
		}
	}
}

const changes = Writes | Creates | Refreshes

// byRows visits the needs that a table's rows depend on.
func (o *ordering) byRows(table string, visit func(task, need int)) {
	writers := o.with(table, changes, 0)
	pairs(o.with(table, Writes, 0), o.with(table, Creates, Writes), visit)
	pairs(o.with(table, Refreshes, Creates), o.with(table, Creates, 0), visit)
	pairs(o.with(table, Reads|Checks, changes), writers, visit)
	pairs(o.with(table, Reads, changes|Checks), o.with(table, Checks, 0), visit)
}

// clashes finds, for each table, the first two writers that are not in a line.
func (o *ordering) clashes(tables []string, all ancestry, sorted []int) (found []Clash) {
	rank := make([]int, len(sorted))
	for place, task := range sorted {
		rank[task] = place
	}
	for _, table := range tables {
		writers := o.with(table, changes, 0)
		slices.SortFunc(writers, func(a, b int) int { return rank[a] - rank[b] })
		for i := 1; i < len(writers); i++ {
			if first, second := writers[i-1], writers[i]; !all.has(second, first) {
				if o.tasks[second].Uses[table]&Creates != 0 && o.tasks[first].Uses[table]&(Creates|Removes) == 0 {
					first, second = second, first // the likelier order
				}
				found = append(found, Clash{Table: table, First: first, Second: second})
				break
			}
		}
	}
	return found
}

// byWords visits the needs that are likely, but not certain.
func (o *ordering) byWords(table string, visit func(task, need int)) {
	creators := o.with(table, Creates, 0)
	pairs(o.with(table, Requires|Equips, changes), creators, visit)
	pairs(o.with(table, Writes|Refreshes, Creates|Equips), o.with(table, Equips, changes), visit)
	pairs(o.with(table, Follows, changes), o.with(table, changes, 0), visit)

	definers := o.with(table, Defines, 0)
	if renewers := o.with(table, Drops, 0); len(renewers) > 0 {
		renewers = slices.DeleteFunc(renewers, func(i int) bool { return o.tasks[i].Uses[table]&Defines == 0 })
		pairs(o.with(table, Mentions|Defines, Drops), renewers, visit)
	}
	if pure := slices.DeleteFunc(slices.Clone(definers), o.movesRows); len(pure) > 0 {
		definers = pure
	}
	alterers := o.with(table, Alters, Defines)
	pairs(o.with(table, Mentions, Defines|Alters), alterers, visit)
	for i := 1; i < len(alterers); i++ {
		visit(alterers[i], alterers[i-1])
	}
	pairs(o.with(table, Mentions, Defines), definers, visit)
	// Two sessions that create one object at once fail, even with IF NOT EXISTS.
	pairs(o.with(table, Defines, 0), definers[:min(1, len(definers))], visit)
}

func (o *ordering) movesRows(task int) bool {
	for _, access := range o.tasks[task].Uses {
		if access&(Writes|Refreshes) != 0 {
			return true
		}
	}
	return false
}

// addWishes adds each need of byWords that closes no circle.
func (o *ordering) addWishes(tables []string, certain ancestry) {
	wishes := make([][]Need, len(o.tasks)) // for each task, those that would need it
	for _, table := range tables {
		wish := func(task, need int) { wishes[need] = append(wishes[need], Need{task, table}) }
		o.byWords(table, wish)
		pairs(o.with(table, Awaits, changes), o.with(table, changes, 0), func(task, need int) {
			if !certain.has(task, need) {
				wish(task, need)
			}
		})
	}
	above := make([]int, len(o.tasks)) // the last task, from 1, that each was found to be an ancestor of
	for need, wishers := range wishes {
		for queue := []int{need}; len(wishers) > 0 && len(queue) > 0; queue = queue[1:] {
			for _, next := range o.needs[queue[0]] {
				if above[next.Task] != need+1 {
					above[next.Task], queue = need+1, append(queue, next.Task)
				}
			}
		}
		for _, wisher := range wishers {
			if above[wisher.Task] != need+1 {
				o.add(wisher.Task, Need{need, wisher.Table})
			}
		}
	}
}
