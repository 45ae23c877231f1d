package simulation

import (
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/control/controltest"
)

const (
	project = "sim"
	pool    = "narrow"
)

// randomProject has a pipeline main, which may call the pipeline child.
func (w *world) randomProject() controltest.Files {
	w.poolSize = 1 + w.random.IntN(2)
	return controltest.Files{
		"project.yaml":        fmt.Sprintf("pools: {%s: %d}\nparams: {list: 'a,b,c'}", pool, w.poolSize),
		"main.pipeline.yaml":  w.randomPipeline(3+w.random.IntN(4), true),
		"child.pipeline.yaml": w.randomPipeline(1+w.random.IntN(2), false),
	}
}

func (w *world) randomPipeline(tasks int, calls bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "on_failure: %s\n", pick(w.scheduler, []string{"continue", "continue", "continue", "stop", "finish"}))
	fmt.Fprintf(&text, "concurrency: %s\n", pick(w.scheduler, []string{"parallel", "parallel", "queue"}))
	if w.chance(20) {
		text.WriteString("max_parallel: 2\n")
	}
	text.WriteString("tasks:\n")
	chained := w.chance(40) // mostly plain tasks in a row, which workers take as lists
	for i := range tasks {
		var needs []string
		for need := range i {
			if chained && need == i-1 && w.chance(90) || !chained && w.chance(35) {
				needs = append(needs, fmt.Sprint("t", need))
			}
		}
		fields := w.randomTask(calls)
		if chained && w.chance(75) {
			fields = "shell: 'true', retries: 2, retry_delay: 1s"
		}
		fmt.Fprintf(&text, "  - {name: t%d, needs: [%s], %s}\n", i, strings.Join(needs, ", "), fields)
	}
	return text.String()
}

func (w *world) randomTask(calls bool) string {
	var fields []string
	add := func(percent int, field string) {
		if w.chance(percent) {
			fields = append(fields, field)
		}
	}
	switch kind := w.random.IntN(100); {
	case kind < 8:
		return "noop: {}"
	case kind < 16:
		return "approval: 'Go on?'"
	case kind < 32 && calls:
		fields = append(fields, "pipeline: child")
	case kind < 40:
		fields = append(fields, "wait_file: ready")
	case kind < 50 && calls:
		fields = append(fields, "shell: 'true', foreach: {values: {x: {from: 1, to: 12}}, parallel: 2}")
	default:
		fields = append(fields, "shell: 'true'")
		add(40, "pool: "+pool)
		add(25, "foreach: {values: {x: '${list|split=,}'}, parallel: 2}")
	}
	add(30, "retries: 1, retry_delay: 2s")
	add(10, "allow_failure: true")
	add(10, "delay: 3s")
	return strings.Join(fields, ", ")
}

// randomList gives a fan-out another list: some of its old items, in another order, and new ones.
func (w *world) randomList() string {
	items := []string{"a", "b", "c", "d"}
	w.random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return strings.Join(items[:1+w.random.IntN(3)], ",")
}
