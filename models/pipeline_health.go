package models

// PipelineHealth is how a pipeline's full runs have gone, debug runs and dry runs aside.
type PipelineHealth struct {
	Project, Name string
	// Started and Ended are those of the run that succeeded last, or 0.
	Started, Ended Instant
	// FailedSince counts the runs that have failed after that one, and FailedLately those since some time.
	FailedSince, FailedLately int
}

// PipelineHealth lists every published pipeline. Each figure is read from the newest end of an index.
func (tx *Tx) PipelineHealth(lately Instant) (all []PipelineHealth, err error) {
	const query = `SELECT p.project, p.name, coalesce(good.started, 0) AS started, coalesce(good.ended, 0) AS ended,
		(SELECT count(*) FROM runs WHERE pipeline_id = p.id AND ended > coalesce(good.ended, 0) AND state = 'failed' AND NOT trial) AS failed_since,
		(SELECT count(*) FROM runs WHERE pipeline_id = p.id AND ended > ? AND state = 'failed' AND NOT trial) AS failed_lately
		FROM pipelines p LEFT JOIN runs good ON good.seq = (SELECT seq FROM runs
			WHERE pipeline_id = p.id AND ended > 0 AND state = 'succeeded' AND NOT trial AND NOT partial ORDER BY ended DESC LIMIT 1)
		WHERE p.version > 0 AND NOT p.deleted`
	err = tx.db.Raw(query, lately).Scan(&all).Error
	return all, err
}
