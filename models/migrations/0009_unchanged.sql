-- In a run with the option changed, why says why a task executed or did not, and unchanged that it did not.
ALTER TABLE task_runs ADD COLUMN why TEXT NOT NULL DEFAULT '';
ALTER TABLE task_runs ADD COLUMN unchanged BOOLEAN NOT NULL DEFAULT FALSE;
