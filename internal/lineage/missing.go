package lineage

import (
	"slices"
	"strings"
)

// Missing is a task that reads what another writes or checks, with nothing to order the two.
type Missing struct {
	Reader   Job       `json:"reader"`
	Writer   Job       `json:"writer"`
	Checks   bool      `json:"checks,omitempty" doc:"The writer only checks the datasets."`
	Datasets []Dataset `json:"datasets"`
	File     string    `json:"file" doc:"The reader's pipeline file."`
	Needs    string    `json:"needs" doc:"The line that the reader should have: its needs, or across pipelines wait_for_inputs."`
}

// TaskUse is a dataset that a published task reads, writes or guards.
type TaskUse struct {
	Task           Job
	Dataset        Dataset
	Writes, Guards bool
	// Scheduled and OnlyCalled say how the task's pipeline comes to run.
	Scheduled, OnlyCalled bool
}

// suppliersOf gives, for each reader, the producers of its inputs and their checks.
func suppliersOf(uses []TaskUse) map[Job]map[Job][]TaskUse {
	byDataset := map[Dataset][]TaskUse{}
	for _, use := range uses {
		byDataset[use.Dataset] = append(byDataset[use.Dataset], use)
	}
	suppliers := map[Job]map[Job][]TaskUse{}
	for _, all := range byDataset {
		anyScheduled := slices.ContainsFunc(all, func(use TaskUse) bool { return use.Writes && use.Scheduled })
		writingPipelines := map[Job]bool{}
		for _, use := range all {
			writingPipelines[use.Task.Whole()] = writingPipelines[use.Task.Whole()] || use.Writes
		}
		for _, reader := range all {
			for _, other := range all {
				supplies := other.Writes || other.Guards && !reader.Guards && writingPipelines[other.Task.Whole()]
				apart := other.Task.Whole() != reader.Task.Whole()
				idle := other.OnlyCalled || reader.OnlyCalled || anyScheduled && !other.Scheduled
				if reader.Writes || !supplies || other.Task == reader.Task || apart && idle {
					continue
				}
				if suppliers[reader.Task] == nil {
					suppliers[reader.Task] = map[Job][]TaskUse{}
				}
				suppliers[reader.Task][other.Task] = append(suppliers[reader.Task][other.Task], other)
			}
		}
	}
	return suppliers
}

// FindMissing looks for readers, among those chosen, that may run before their inputs are written and checked.
func FindMissing(uses []TaskUse, order *Order, pipelines Pipelines, chosen func(Job) bool) []Missing {
	suppliers := suppliersOf(uses)
	for _, reader := range sortedJobs(suppliers) {
		for _, writer := range sortedJobs(suppliers[reader]) {
			if pipelines.Task(reader).WaitForInputs {
				order.Add(writer, reader)
			}
		}
	}
	missing := []Missing{}
	for _, reader := range slices.DeleteFunc(sortedJobs(suppliers), func(job Job) bool { return !chosen(job) }) {
		needs := slices.Clone(pipelines.Task(reader).Needs)
		for _, writer := range sortedJobs(suppliers[reader]) {
			// A writer that comes later leaves its output for the reader's next run.
			if order.Precedes(writer, reader) || order.Precedes(reader, writer) {
				continue
			}
			m := Missing{Reader: reader, Writer: writer, Checks: true, File: pipelines(reader).File, Needs: "wait_for_inputs: true"}
			for _, use := range suppliers[reader][writer] {
				m.Datasets, m.Checks = append(m.Datasets, use.Dataset), m.Checks && use.Guards
			}
			slices.SortFunc(m.Datasets, Dataset.Compare)
			m.Datasets = slices.Compact(m.Datasets)
			if writer.Whole() == reader.Whole() {
				needs = append(needs, writer.Task) // so that the last such line for a reader holds them all
				m.Needs = "needs: [" + strings.Join(needs, ", ") + "]"
			}
			missing = append(missing, m)
		}
	}
	return missing
}
