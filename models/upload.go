package models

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
