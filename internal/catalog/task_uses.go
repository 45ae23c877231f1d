package catalog

import (
	"fmt"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/models"
)

// taskUses lists what each published task reads, writes and guards, by its definition and by its latest builds.
// What a called pipeline uses counts for the task that calls it.
func (s *Service) taskUses(stored *Record) ([]lineage.TaskUse, error) {
	declared, err := stored.tx.Rows.EveryDeclaredUse()
	if err != nil {
		return nil, fmt.Errorf("list what the published tasks use: %w", err)
	}
	called := map[lineage.Dataset]bool{}
	for _, use := range declared {
		if use.Access == models.Called {
			called[use.Dataset()] = true
		}
	}
	var uses []lineage.TaskUse
	add := func(task lineage.Job, dataset lineage.Dataset, access lineage.Access) {
		def := stored.Pipeline(task)
		if def == nil || def.Task(task.Task) == nil {
			return
		}
		standby := def.Schedule == nil && len(def.OnUpdate) == 0
		uses = append(uses, lineage.TaskUse{
			Task: task, Dataset: dataset, Writes: access == lineage.Written, Guards: access == models.Guarded,
			Scheduled: def.Schedule != nil, OnlyCalled: standby && called[asDataset(task)],
		})
	}
	for _, use := range declared {
		counts := use.Access != models.Called
		if use.Access == lineage.Written {
			counts, err = s.mayWriteBeforeItRuns(stored, use, use.Project)
			if err != nil {
				return nil, err
			}
		}
		if counts {
			add(use.Job(), use.Dataset(), use.Access)
		}
	}
	jobs, err := stored.tx.Rows.Lineage(models.Production).Jobs("", "")
	if err != nil {
		return nil, fmt.Errorf("list the jobs: %w", err)
	}
	for _, job := range jobs {
		latest := s.latestBuilds(stored, job.Job())
		eachUse(latest, func(dataset lineage.Dataset, access lineage.Access, sample *builds.Build) {
			add(sample.Root().Job.Bare(), dataset, access)
		})
	}
	return lineage.Distinct(uses), stored.Err()
}
