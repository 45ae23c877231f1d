package models

import "github.com/tideway-dev/tideway/internal/pipeline"

// Upload is a file of a project's that no version holds, such as a large JAR.
type Upload struct {
	Project string `gorm:"primaryKey"`
	Path    string `gorm:"primaryKey"`
	Digest  string
	Size    int64
	Actor   string
	Updated Instant
}

// Uploads lists a project's uploads by path: those named, or with no names all of them.
func (tx *Tx) Uploads(project string, paths ...string) ([]Upload, error) {
	query := tx.db.Where("project = ?", project)
	if len(paths) > 0 {
		query = query.Where("path IN ?", paths)
	}
	return all[Upload](query.Order("path"))
}

// DeleteUpload removes an upload. Runs that have pinned it keep it.
func (tx *Tx) DeleteUpload(project, path string) error {
	return remove[Upload](tx.db.Where("project = ? AND path = ?", project, path))
}

// EarlierSuccesses lists a task's or an item's rows in the runs before one in which it succeeded, the latest first.
func (tx *Tx) EarlierSuccesses(run *Run, task string, item, limit int) ([]TaskRun, error) {
	return all[TaskRun](tx.db.Select("task_runs.outputs", "task_runs.item_values").Joins("JOIN runs ON runs.id = task_runs.run_id").
		Where("runs.pipeline_id = ? AND runs.time < ? AND NOT runs.trial", run.PipelineID, run.Time).
		Where("task_runs.name = ? AND task_runs.item = ? AND task_runs.state = ?", task, item, pipeline.Succeeded).
		Order("runs.time DESC, runs.seq DESC").Limit(limit))
}
