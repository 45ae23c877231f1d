-- rendered is what an attempt ran, with secrets by name only.
ALTER TABLE attempts ADD COLUMN rendered TEXT;

ALTER TABLE task_nodes ADD COLUMN needs TEXT;

ALTER TABLE audits ADD COLUMN detail TEXT NOT NULL DEFAULT '';
ALTER TABLE audits ADD COLUMN failed BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE backfills ADD COLUMN first_date TEXT NOT NULL DEFAULT '';
ALTER TABLE backfills ADD COLUMN last_date TEXT NOT NULL DEFAULT '';
UPDATE backfills SET first_date = spans.first_date, last_date = spans.last_date
FROM (
    SELECT backfill_id, MIN(date) AS first_date, MAX(date) AS last_date FROM (
        SELECT backfill_id, date FROM runs WHERE backfill_id <> ''
        UNION ALL SELECT backfill_id, date FROM backfill_ticks
        UNION ALL SELECT backfill_id, date FROM backfill_results
    ) dates GROUP BY backfill_id
) spans
WHERE spans.backfill_id = backfills.id;

CREATE TABLE missed_deadlines (
    id       SERIAL_KEY,
    project  TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    date     TEXT NOT NULL,
    run_id   TEXT NOT NULL,
    task     TEXT NOT NULL,
    reason   TEXT NOT NULL,
    due      BIGINT NOT NULL
);
CREATE INDEX missed_deadlines_by_due ON missed_deadlines (due);
