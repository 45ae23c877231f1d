ALTER TABLE attempts ADD COLUMN awaited BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE attempts ADD COLUMN polled BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX runs_by_pipeline_end ON runs (pipeline_id, ended);
