-- progress is what a running task last said of how far it has come.
ALTER TABLE task_runs ADD COLUMN progress TEXT NOT NULL DEFAULT '';
