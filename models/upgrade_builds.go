package models

import "github.com/tideway-dev/tideway/internal/lineage"

// Format 1 kept no builds and no series. These queries serve the one step that works them out.

// CalledRunsWithoutCallers pages, oldest first, through the runs that were called before runs kept their callers.
func (tx *Tx) CalledRunsWithoutCallers(afterSeq int64, limit int) ([]Run, error) {
	return all[Run](tx.db.Where("parent_id <> '' AND callers IS NULL AND seq > ?", afterSeq).Order("seq").Limit(limit))
}

// AttemptThatCalled finds the attempt that started a run, or gives nil.
func (tx *Tx) AttemptThatCalled(child *Run) (*Attempt, error) {
	return optional[Attempt](tx.db.Omit("evidence").Where("run_id = ? AND child_id = ?", child.ParentID, child.ID))
}

// SetSeries stores a called run's series and callers, and moves to that series the edges that came from the run.
func (tx *Tx) SetSeries(run *Run) error {
	if err := tx.db.Model(run).Select("series", "callers").Updates(run).Error; err != nil || run.Series == "" {
		return err
	}
	const ofRun = "project = ? AND pipeline = ? AND series = '' AND trial = ?"
	jobs := tx.db.Model(&LineageJob{}).Where(ofRun+" AND run_id = ?", run.Project, run.Pipeline, run.Debug, run.ID)
	var tasks []string
	if err := jobs.Pluck("task", &tasks).Error; err != nil || len(tasks) == 0 {
		return err
	}
	for _, table := range []string{"lineage_edges", "lineage_jobs"} {
		update := "UPDATE " + table + " SET series = ? WHERE " + ofRun + " AND task IN ?"
		if err := tx.db.Exec(update, run.Series, run.Project, run.Pipeline, run.Debug, tasks).Error; err != nil {
			return err
		}
	}
	return nil
}

// PastUse is a dataset that a job used in a run.
type PastUse struct {
	RunID           string
	Item            int
	Date            string
	Ended           Instant
	Name, Namespace string
	Access          lineage.Access
	Audience        ProjectSet `gorm:"serializer:json"`
}

// JobsWithPastUses lists the jobs that have any.
func (tx *Tx) JobsWithPastUses() (jobs []lineage.Job, err error) {
	const query = `SELECT project, pipeline, task FROM dataset_writes
		UNION SELECT project, pipeline, task FROM dataset_uses WHERE NOT trial ORDER BY 1, 2, 3`
	err = tx.db.Raw(query).Scan(&jobs).Error
	return jobs, err
}

// PastUses lists a job's, as they ended. Of a run that retention has taken, only the writes are left.
func (tx *Tx) PastUses(job lineage.Job) (uses []PastUse, err error) {
	const ofJob = "project = @project AND pipeline = @pipeline AND task = @task"
	const query = `SELECT run_id, item, date, ended, name, namespace, access,
			(SELECT audience FROM dataset_writes w WHERE w.name = u.name AND w.namespace = u.namespace AND w.date = u.date AND ` + ofJob + `) AS audience
		FROM dataset_uses u WHERE NOT trial AND access <> 'define' AND ` + ofJob + `
			AND (access = 'read' OR EXISTS (SELECT 1 FROM dataset_writes w
				WHERE w.name = u.name AND w.namespace = u.namespace AND w.date = u.date AND ` + ofJob + `))
		UNION ALL SELECT run_id, 0, date, ended, name, namespace, 'write', audience FROM dataset_writes w
		WHERE ` + ofJob + ` AND NOT EXISTS (SELECT 1 FROM dataset_uses WHERE run_id = w.run_id AND task = w.task)
		ORDER BY ended`
	err = tx.db.Raw(query, map[string]any{"project": job.Project, "pipeline": job.Pipeline, "task": job.Task}).Scan(&uses).Error
	return uses, err
}

// VersionAt is the id of the version that a pipeline had at some time, or 0.
func (tx *Tx) VersionAt(pipelineID int64, at Instant) (id int64, err error) {
	err = tx.db.Model(&Version{}).
		Select("coalesce(max(id), 0)").
		Where("pipeline_id = ? AND number > 0 AND created <= ?", pipelineID, at).
		Scan(&id).
		Error
	return id, err
}

// DropPastWrites removes the table that builds have replaced.
func (tx *Tx) DropPastWrites() error { return tx.db.Exec("DROP TABLE IF EXISTS dataset_writes").Error }
