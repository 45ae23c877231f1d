ALTER TABLE runs ADD COLUMN round BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN start_key TEXT NOT NULL DEFAULT '';
-- The id of a run or a backfill used to be the digest of its key.
UPDATE runs SET start_key = id WHERE origin = 'update' OR origin = 'manual' AND NOT pruned;
CREATE INDEX runs_by_start_key ON runs (start_key) WHERE start_key <> '';

ALTER TABLE events ADD COLUMN execution TEXT NOT NULL DEFAULT '';

ALTER TABLE task_runs ADD COLUMN position BIGINT NOT NULL DEFAULT 0;
UPDATE task_runs SET position = item WHERE item > 0;
CREATE INDEX items_in_order ON task_runs (run_id, name, position) WHERE position > 0;

ALTER TABLE backfills ADD COLUMN start_key TEXT NOT NULL DEFAULT '';
UPDATE backfills SET start_key = id;
ALTER TABLE backfill_ticks ADD COLUMN run_id TEXT NOT NULL DEFAULT '';

CREATE TABLE backfill_results (
    backfill_id TEXT NOT NULL,
    time        BIGINT NOT NULL,
    date        TEXT NOT NULL,
    seq         BIGINT NOT NULL,
    state       TEXT NOT NULL,
    PRIMARY KEY (backfill_id, time)
);
INSERT INTO backfill_results (backfill_id, time, date, seq, state)
    SELECT backfill_id, time, date, seq, state FROM runs WHERE pruned AND backfill_id IN (SELECT id FROM backfills);

ALTER TABLE versions ADD COLUMN refs TEXT;
ALTER TABLE pipelines ADD COLUMN rolled_back BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE pipelines SET rolled_back = TRUE
    WHERE EXISTS (SELECT 1 FROM versions WHERE id = pipelines.version_id AND message LIKE 'Roll back to version %');
ALTER TABLE projects ADD COLUMN written_pools TEXT;

ALTER TABLE alerts ADD COLUMN quoted_log TEXT;

CREATE TABLE expired_logs (
    run_id TEXT PRIMARY KEY
);

CREATE TABLE file_leases (
    id      TEXT PRIMARY KEY,
    sweep   BOOLEAN NOT NULL,
    expires BIGINT NOT NULL
);

CREATE TABLE installations (
    id                TEXT PRIMARY KEY,
    key_check         TEXT NOT NULL,
    storage_marked    BOOLEAN NOT NULL,
    engine            TEXT NOT NULL,
    engine_seen       BIGINT NOT NULL,
    workflows_version BIGINT NOT NULL
);
