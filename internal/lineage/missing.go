package lineage

import (
	"fmt"
	"slices"
	"strings"
)

// Missing is a task that reads what another writes, with nothing to order the two.
type Missing struct {
	Reader   Job       `json:"reader"`
	Writer   Job       `json:"writer"`
	Datasets []Dataset `json:"datasets"`
	File     string    `json:"file" doc:"The reader's pipeline file."`
	// NewTask is empty where both are in one pipeline.
	NewTask string `json:"new_task,omitempty" doc:"A line to add under tasks."`
	Needs   string `json:"needs" doc:"The line that the reader should have."`
}

// FindMissing looks through the edges between tables for readers, among those chosen, that may run too early.
func FindMissing(edges []Edge, order *Order, pipelines Pipelines, chosen func(Job) bool) []Missing {
	writers, reads := map[Dataset][]Job{}, map[Job][]Dataset{}
	for _, e := range edges {
		if pipelines.Task(e.Job) == nil {
			continue
		}
		if e.Writes() {
			writers[e.To.Dataset] = append(writers[e.To.Dataset], e.Job)
		}
		if e.Reads() {
			reads[e.Job] = append(reads[e.Job], e.From.Dataset)
		}
	}
	feeds := map[Job]map[Job][]Dataset{}
	for reader, datasets := range reads {
		feeds[reader] = map[Job][]Dataset{}
		for _, d := range Distinct(datasets) {
			for _, writer := range Distinct(writers[d]) {
				feeds[reader][writer] = append(feeds[reader][writer], d)
				if pipelines.Task(reader).WaitForInputs {
					order.Add(writer, reader)
				}
			}
		}
	}
	missing := []Missing{}
	for _, reader := range slices.DeleteFunc(sortedJobs(feeds), func(job Job) bool { return !chosen(job) }) {
		needs := slices.Clone(pipelines.Task(reader).Needs)
		for _, writer := range sortedJobs(feeds[reader]) {
			// A writer that comes later leaves its output for the reader's next run.
			if writer == reader || order.Precedes(writer, reader) || order.Precedes(reader, writer) {
				continue
			}
			m, need := Missing{Reader: reader, Writer: writer, Datasets: feeds[reader][writer], File: pipelines(reader).File}, writer.Task
			slices.SortFunc(m.Datasets, Dataset.Compare)
			if writer.Path() != reader.Path() {
				need = "wait_" + writer.Pipeline + "_" + writer.Task
				m.NewTask = fmt.Sprintf(
					"- {name: %s, wait_for: {pipeline: %s, task: %s}}",
					need,
					strings.TrimPrefix(writer.Path(), reader.Project+"/"),
					writer.Task,
				)
			}
			needs = append(needs, need) // so that the last line for a reader holds them all
			m.Needs = "needs: [" + strings.Join(needs, ", ") + "]"
			missing = append(missing, m)
		}
	}
	return missing
}
