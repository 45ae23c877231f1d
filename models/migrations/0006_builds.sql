-- A build's body is all of it; the other columns are what it is looked up by.
CREATE TABLE builds (
    id       SERIAL_KEY,
    project  TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    task     TEXT NOT NULL,
    series   TEXT NOT NULL,
    date     TEXT NOT NULL,
    part     TEXT NOT NULL,
    root_id  TEXT NOT NULL,
    ended    BIGINT NOT NULL,
    changed  BIGINT NOT NULL,
    flagged  BOOLEAN NOT NULL,
    unspread BOOLEAN NOT NULL,
    body     TEXT NOT NULL
);
CREATE INDEX builds_by_job ON builds (project, pipeline, task, series, date, part);
CREATE INDEX builds_by_root ON builds (root_id);
CREATE INDEX builds_by_end ON builds (ended);
CREATE INDEX builds_flagged ON builds (date) WHERE flagged;
CREATE INDEX builds_unspread ON builds (date) WHERE unspread;

-- One row for each column of a dataset that a build's ranges are on. side and date_column are digests.
CREATE TABLE build_uses (
    side        BIGINT NOT NULL,
    date_column BIGINT NOT NULL,
    until       BIGINT NOT NULL,
    since       BIGINT NOT NULL,
    day         BIGINT NOT NULL,
    build_id    BIGINT NOT NULL,
    PRIMARY KEY (side, date_column, until, since, day, build_id)
);

-- What the published tasks' definitions say that they use.
CREATE TABLE declared_uses (
    project   TEXT NOT NULL,
    pipeline  TEXT NOT NULL,
    position  BIGINT NOT NULL,
    task      TEXT NOT NULL,
    access    TEXT NOT NULL,
    name      TEXT NOT NULL,
    namespace TEXT NOT NULL,
    last_part TEXT NOT NULL,
    sample    TEXT,
    PRIMARY KEY (project, pipeline, position)
);
CREATE INDEX declared_uses_by_dataset ON declared_uses (last_part, access);

-- What each pipeline's declared uses were read from. The row with no pipeline has the project's revision.
CREATE TABLE declared_sources (
    project  TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    source   TEXT NOT NULL,
    PRIMARY KEY (pipeline, project)
);

CREATE TABLE pending_triggers (
    pipeline_id BIGINT NOT NULL,
    date        TEXT NOT NULL,
    topic       TEXT NOT NULL,
    cause       TEXT NOT NULL,
    created     BIGINT NOT NULL,
    PRIMARY KEY (pipeline_id, date, topic)
);
CREATE INDEX pending_triggers_by_topic ON pending_triggers (topic);

ALTER TABLE datasets ADD COLUMN definition TEXT NOT NULL DEFAULT '';
ALTER TABLE datasets ADD COLUMN parent TEXT;
ALTER TABLE datasets ADD COLUMN stale_alerted BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE runs ADD COLUMN series TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_series ON runs (pipeline_id, series, time) WHERE series <> '';
ALTER TABLE runs ADD COLUMN callers TEXT;
ALTER TABLE task_runs ADD COLUMN repeat TEXT NOT NULL DEFAULT '';
ALTER TABLE repairs ADD COLUMN wrong TEXT;

ALTER TABLE lineage_edges ADD COLUMN series TEXT NOT NULL DEFAULT '';
CREATE TABLE lineage_series (
    trial      BOOLEAN NOT NULL,
    project    TEXT NOT NULL,
    pipeline   TEXT NOT NULL,
    task       TEXT NOT NULL,
    series     TEXT NOT NULL,
    version_id BIGINT NOT NULL,
    run_id     TEXT NOT NULL,
    revised    BIGINT NOT NULL,
    gaps       TEXT,
    gap_kind   TEXT NOT NULL,
    audience   TEXT,
    PRIMARY KEY (project, pipeline, task, series, trial)
);
INSERT INTO lineage_series
SELECT trial, project, pipeline, task, '', version_id, run_id, revised, gaps, gap_kind, audience FROM lineage_jobs;
DROP TABLE lineage_jobs;
ALTER TABLE lineage_series RENAME TO lineage_jobs;
CREATE INDEX lineage_jobs_with_gaps ON lineage_jobs (trial) WHERE gaps IS NOT NULL;

-- A backfill may run the pipelines downstream of its own.
ALTER TABLE backfill_ticks ADD COLUMN pipeline_id BIGINT NOT NULL DEFAULT 0;
ALTER TABLE backfills ADD COLUMN downstream TEXT;
CREATE TABLE backfill_outcomes (
    backfill_id TEXT NOT NULL,
    pipeline_id BIGINT NOT NULL,
    time        BIGINT NOT NULL,
    date        TEXT NOT NULL,
    seq         BIGINT NOT NULL,
    state       TEXT NOT NULL,
    PRIMARY KEY (backfill_id, pipeline_id, time)
);
INSERT INTO backfill_outcomes
SELECT r.backfill_id, b.pipeline_id, r.time, r.date, r.seq, r.state FROM backfill_results r JOIN backfills b ON b.id = r.backfill_id;
DROP TABLE backfill_results;
ALTER TABLE backfill_outcomes RENAME TO backfill_results;
UPDATE backfill_ticks SET pipeline_id = (SELECT pipeline_id FROM backfills WHERE id = backfill_ticks.backfill_id)
WHERE backfill_id IN (SELECT id FROM backfills);

-- The first server to start turns dataset_writes into builds, and drops it.
INSERT INTO pending_upgrades (name) VALUES ('record builds');
