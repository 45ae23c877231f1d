-- A draft outlasts the versions that are published after it, so it notes what it was made from.
ALTER TABLE pipelines ADD COLUMN draft_base BIGINT NOT NULL DEFAULT 0;
ALTER TABLE pipelines ADD COLUMN draft_files TEXT;
ALTER TABLE pipelines ADD COLUMN draft_problem TEXT NOT NULL DEFAULT '';
UPDATE pipelines SET draft_base = version WHERE draft_id <> 0;
