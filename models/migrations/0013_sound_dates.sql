-- Whether a job's dates are sound is now read from the index, and not from a wide row for each date.
DROP INDEX builds_by_job;
CREATE INDEX builds_by_job ON builds (project, pipeline, task, series, date, part, flagged, ended);
