ALTER TABLE task_runs ADD COLUMN wait_kind TEXT NOT NULL DEFAULT '';
UPDATE task_runs SET wait_kind = CASE
    WHEN waiting_for = 'approval' OR waiting_for LIKE 'approval by %' OR waiting_for LIKE 'approval: %' THEN 'approval'
    WHEN waiting_for LIKE 'held at a breakpoint%' THEN 'breakpoint'
    WHEN waiting_for LIKE 'its delay of %' THEN 'delay'
    WHEN waiting_for LIKE 'retry % of %, after a delay of %' THEN 'retry'
    WHEN waiting_for LIKE 'a slot in pool %' THEN 'pool'
    WHEN waiting_for LIKE 'its inputs for %' THEN 'inputs'
    WHEN waiting_for LIKE '% to succeed on %' OR waiting_for = 'an earlier run to give back its turn' THEN 'pipeline'
    ELSE 'poll'
END WHERE state = 'waiting';

ALTER TABLE runs ADD COLUMN starter_id TEXT NOT NULL DEFAULT '';
UPDATE runs SET starter_id = substr(actor, 5) WHERE origin IN ('parent', 'update') AND actor LIKE 'run %';
