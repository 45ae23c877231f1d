package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/models"
)

// producer is a published task that writes a dataset, itself or in a pipeline that it calls, or another tool's job that does.
type producer struct {
	task lineage.Job
	// sample is what it writes of the dataset on some date, and jobs are those under it that do the writing.
	sample *builds.Build
	jobs   []lineage.Job
	// guards are the tasks of its pipeline that check the dataset, and fail on a broken rule.
	guards []lineage.Job
	// ofNode is the dataset, if a node has written it. A run of the task may then succeed without doing so.
	ofNode lineage.Dataset
}

// producersOf finds the producers of a dataset that a job should wait for, by their definitions and by their earlier builds.
func (s *Service) producersOf(stored *Record, dataset lineage.Dataset, reader lineage.Job) ([]*producer, error) {
	declared, seen := stored.writersOf(dataset)
	var producers []*producer
	add := func(task lineage.Job, sample *builds.Build) *producer {
		i := slices.IndexFunc(producers, func(p *producer) bool { return p.task == task })
		if i < 0 {
			i = len(producers)
			producers = append(
				producers,
				&producer{task: task, sample: sample.Shifted(sample.Date, sample.Tick), jobs: []lineage.Job{sample.Job}},
			)
		} else if p := producers[i]; !slices.Contains(p.jobs, sample.Job) {
			p.jobs = append(p.jobs, sample.Job)
			join(p.sample, []*builds.Build{sample.Shifted(p.sample.Date, p.sample.Tick)})
		}
		return producers[i]
	}
	for _, use := range declared {
		if use.Access != lineage.Written {
			continue
		}
		counts, err := s.countsBeforeItRuns(stored, use, reader)
		if err != nil {
			return nil, err
		}
		if counts {
			add(use.Job(), use.Sample)
		}
	}
	for _, edge := range seen {
		if slices.ContainsFunc(producers, func(p *producer) bool { return slices.Contains(p.jobs, edge.Job) }) {
			continue
		}
		sample := s.nodeWrite(stored, edge.Job, dataset)
		if sample == nil {
			sample = stored.latestWrite(edge.Job, dataset)
		}
		if sample == nil || !stored.stillWrites(sample, reader) {
			continue
		}
		if p := add(sample.Root().Job.Bare(), sample); sample.Node != "" {
			p.ofNode = dataset
		}
	}
	for _, p := range producers {
		for _, use := range declared {
			if use.Access == models.Guarded && use.Job().Whole() == p.task.Whole() && use.Job() != p.task {
				p.guards = append(p.guards, use.Job())
			}
		}
		p.guards = lineage.Distinct(append(p.guards, s.nodeGuards(stored, p, dataset)...))
	}
	return producers, stored.Err()
}

// writersOf lists the declared writes and checks of a dataset, and an edge for each job that is seen to write it.
func (r *Record) writersOf(dataset lineage.Dataset) ([]models.DeclaredUse, []lineage.Edge) {
	if facts := r.ahead[dataset]; facts != nil {
		return facts.declared, oneForEachJob(facts.edges)
	}
	declared, err := r.tx.Rows.DeclaredUses(dataset, lineage.Written, models.Guarded)
	r.keepError(err)
	return declared, r.presentProducers(dataset)
}

// countsBeforeItRuns reports whether a task's definition alone makes it a producer for a reader. A project cannot
// stall another by naming a table, and a pipeline that is only ever called is waited for through its callers.
func (s *Service) countsBeforeItRuns(stored *Record, use models.DeclaredUse, reader lineage.Job) (bool, error) {
	tx, job := stored.tx, use.Job()
	if stored.taskDef(job) == nil {
		return false, nil
	}
	if job.Whole() != reader.Whole() && stored.Schedule(job) == nil && len(stored.Pipeline(job).OnUpdate) == 0 {
		callers, err := tx.Rows.DeclaredUses(asDataset(job), models.Called)
		if err != nil || len(callers) > 0 {
			return false, err
		}
	}
	return s.mayWriteBeforeItRuns(stored, use, reader.Project)
}

// mayWriteBeforeItRuns reports whether a task's write would count. A dataset that has no owner yet is taken to be some project's.
func (s *Service) mayWriteBeforeItRuns(stored *Record, use models.DeclaredUse, project string) (bool, error) {
	tx, job := stored.tx, use.Job()
	var owner string
	if facts := stored.ahead[use.Dataset()]; facts != nil {
		owner = facts.Owner
	} else {
		row, err := tx.Rows.Lineage(models.Production).Dataset(use.Dataset())
		if err != nil {
			return false, err
		}
		owner = row.Owner
	}
	owner = cmp.Or(owner, project)
	allowed, err := s.projects.MayWrite(tx, job.Project, owner)
	if err != nil || allowed {
		return allowed, err
	}
	publishers, err := tx.Rows.Publishers(job.Project, job.Pipeline)
	return len(publishers) > 0 && publishers[0].Owns.Has(owner) && !slices.Contains(publishers[0].Revoked, owner), err
}

// latestWrite gives one of a job's latest builds that wrote a dataset, with only that output, or nil.
// Another tool's job that has only been described gets one for its run's date.
func (r *Record) latestWrite(job lineage.Job, dataset lineage.Dataset) *builds.Build {
	latest := r.Decode(r.tx.Rows.LatestBuilds(job, lastDate, maxExpected))
	latest = slices.DeleteFunc(latest, func(b *builds.Build) bool { return !b.Writes(dataset) })
	if len(latest) == 0 && job.Outside() {
		described := &builds.Build{Job: job, Date: r.tx.Now.UTC().Format(time.DateOnly)}
		described.SetRanges(lineage.Ranges{Outputs: []lineage.Output{{Dataset: dataset, Kind: lineage.Replace, OfRunDate: true}}})
		return described
	}
	if len(latest) == 0 {
		return nil
	}
	sample := latest[0].Shifted(latest[0].Date, latest[0].Tick)
	sample.Outputs = slices.DeleteFunc(sample.Outputs, func(out lineage.Output) bool { return out.Dataset != dataset })
	return sample
}

// stillWrites reports whether the task behind a build is still published, and counts for a reader.
func (r *Record) stillWrites(b *builds.Build, reader lineage.Job) bool {
	if !b.Job.Outside() {
		task := r.taskDef(b.Root().Job)
		return task != nil && !task.Disabled
	}
	row, err := r.tx.Rows.Lineage(models.Production).Job(b.Job)
	r.keepError(err)
	return reader.Project == "" || row.Audience.Has(reader.Project)
}
