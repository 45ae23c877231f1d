// Package warehouses makes random warehouses for tests, spoils a day in them, and compares
// what a repair leaves with what a rebuild from scratch gives.
package warehouses

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	columns = "(day TEXT, h INTEGER DEFAULT 0, k INTEGER, v INTEGER)"
	days    = 7
	models  = 6
)

var firstDay = time.Date(2024, time.February, 27, 0, 0, 0, 0, time.UTC)

// Pipeline is one of a warehouse's pipelines. Its task tN runs Scripts[N].
type Pipeline struct {
	Name    string
	Scripts []string
	kind    kind
	hours   []int
	// table and from are the first pair of a call or a fan-out.
	table, from string
}

// Design is a warehouse: a loader, some tables downstream of it, and one that is not.
type Design struct {
	// Pipelines are in the order in which they run on a day.
	Pipelines []Pipeline
	Tables    []string
	setup     []string
	lossy     bool
}

func (d *Design) String() string {
	var lines []string
	for _, p := range d.Pipelines {
		lines = append(lines, fmt.Sprintf("%s at %v: %s", p.Name, p.hours, strings.Join(p.Scripts, " | ")))
	}
	views := slices.DeleteFunc(slices.Clone(d.setup), func(script string) bool { return !strings.HasPrefix(script, "CREATE VIEW") })
	return strings.Join(append(lines, views...), "\n")
}

// newDesign picks a warehouse. Without an engine, its pipelines have only plain SQL tasks.
func newDesign(random *rand.Rand, engine bool) *Design {
	d := &Design{}
	for _, table := range []string{"feed", "calm", "work"} {
		d.addTable(table, "")
	}
	d.add(random, daily, "raw", "feed", "", "")
	d.add(random, daily, "apart", "calm", "", "")
	withHistory, snapshots := []string{"raw"}, []string(nil)
	allowLossy := random.IntN(4) == 0
	for number := 0; number < models; {
		k := kinds[random.IntN(len(kinds))]
		if len(snapshots) > 0 && random.IntN(3) == 0 {
			k = kindNamed([]string{"kept", "looksup"}[random.IntN(2)])
		}
		scripts := strings.Join(slices.Concat(k.pipelines...), "")
		if k.lossy && !allowLossy || k.shape != plain && !engine || strings.Contains(scripts, "{s}") && len(snapshots) == 0 {
			continue
		}
		a := withHistory[max(0, len(withHistory)-1-random.IntN(3))]
		if k.name == "view" && strings.HasPrefix(a, "refreshed") { // PostgreSQL drops no table under a view
			continue
		}
		// Nothing can tell which rows a function picks, and so whether they are the ones that come a day late.
		if (k.name == "byfunction" || k.name == "window") &&
			slices.ContainsFunc(withHistory, func(table string) bool { return strings.HasPrefix(table, "behind") }) {
			continue
		}
		name, snapshot := fmt.Sprint(k.name, number), ""
		if len(snapshots) > 0 {
			snapshot = snapshots[random.IntN(len(snapshots))]
		}
		d.add(random, k, name, a, append(withHistory, "calm")[random.IntN(len(withHistory)+1)], snapshot)
		switch k.holds {
		case history:
			withHistory = append(withHistory, name)
		case present:
			snapshots = append(snapshots, name)
		}
		number++
	}
	late := func(p Pipeline) int { return map[bool]int{true: 1}[p.kind.late] }
	slices.SortStableFunc(d.Pipelines, func(a, b Pipeline) int { return late(a) - late(b) })
	return d
}

func kindNamed(name string) kind {
	return kinds[slices.IndexFunc(kinds, func(k kind) bool { return k.name == name })]
}

func (d *Design) addTable(name, setup string) {
	if setup == "" {
		setup = "CREATE TABLE " + name + " " + columns
	}
	d.setup = append(d.setup, setup)
	if !strings.HasPrefix(setup, "CREATE VIEW") {
		d.Tables = append(d.Tables, name)
	}
}

func (d *Design) add(random *rand.Rand, k kind, name, a, b, snapshot string) {
	names := strings.NewReplacer("{t}", name, "{a}", a, "{b}", b, "{s}", snapshot)
	d.addTable(name, names.Replace(k.setup))
	d.lossy = d.lossy || k.lossy
	if strings.Contains(strings.Join(slices.Concat(k.pipelines...), ""), "{t}_work") {
		d.addTable(name+"_work", "")
	}
	if k.shape == called || k.shape == fannedOut {
		d.addTable(name+"_twin", "")
	}
	for i, scripts := range k.pipelines {
		p := Pipeline{Name: name + strings.Repeat("_more", i), kind: k, hours: k.hours, table: name, from: a}
		switch {
		case k.late:
			p.hours = []int{23}
		case k.hours == nil: // a reader's hour may be before its producer's, as when it waits for its inputs
			p.hours = []int{random.IntN(23)}
		}
		for _, script := range scripts {
			p.Scripts = append(p.Scripts, names.Replace(script))
		}
		d.Pipelines = append(d.Pipelines, p)
	}
}

// ticks lists a pipeline's times on a day.
func (p Pipeline) ticks(day time.Time) (times []time.Time) {
	for _, hour := range p.hours {
		if !p.kind.weekly || day.Weekday() == time.Sunday {
			times = append(times, day.Add(time.Duration(hour)*time.Hour))
		}
	}
	return times
}

// twinScript is what a call or a fan-out runs for its second table.
func (p Pipeline) twinScript() string {
	return strings.NewReplacer("{t}", p.table+"_twin", "{a}", "calm").Replace(p.kind.pipelines[0][0])
}

// Files gives the project's pipelines, whose connection is db.
func (d *Design) Files() map[string]string {
	type object = map[string]any
	files := map[string]string{}
	put := func(name string, content object) {
		text, _ := json.Marshal(content) // it holds only text
		files[name+".pipeline.json"] = string(text)
	}
	sql := func(script string) object { return object{"connection": "db", "script": script} }
	for _, p := range d.Pipelines {
		cron := strings.ReplaceAll(strings.Trim(fmt.Sprint(p.hours), "[]"), " ", ",")
		cron = "0 " + cron + " * * " + map[bool]string{true: "0", false: "*"}[p.kind.weekly]
		var tasks []object
		for i, script := range p.Scripts {
			tasks = append(tasks, object{"name": fmt.Sprint("t", i), "sql": sql(script)})
			if i > 0 {
				tasks[i]["needs"] = fmt.Sprint("t", i-1)
			}
		}
		pairs := object{"values": object{"pair": []object{{"from": p.from, "to": p.table}, {"from": "calm", "to": p.table + "_twin"}}}}
		switch general := p.kind.pipelines[0][0]; p.kind.shape {
		case fannedOut:
			script := strings.NewReplacer("{t}", "${item:pair.to|id}", "{a}", "${item:pair.from|id}").Replace(general)
			tasks = []object{{"name": "t0", "foreach": pairs, "sql": sql(script)}}
		case called:
			script := strings.NewReplacer("{t}", "${to|id}", "{a}", "${from|id}").Replace(general)
			put(p.Name+"_each", object{"params": object{"from": nil, "to": nil}, "tasks": []object{{"name": "t0", "sql": sql(script)}}})
			call := object{"name": p.Name + "_each", "params": object{"from": "${item:pair.from}", "to": "${item:pair.to}"}}
			tasks = []object{{"name": "t0", "foreach": pairs, "pipeline": call}}
		}
		put(p.Name, object{"schedule": cron, "tasks": tasks})
	}
	return files
}
