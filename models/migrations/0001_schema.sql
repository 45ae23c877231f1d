-- One script serves SQLite and PostgreSQL; migrate.go spells SERIAL_KEY for each.
-- Instants are microseconds since 1970 (0 for none), and dates are ISO text.

CREATE TABLE projects (
    name     TEXT PRIMARY KEY,
    settings TEXT NOT NULL,
    profile  TEXT NOT NULL,
    tree     TEXT NOT NULL,
    revision BIGINT NOT NULL
);

CREATE TABLE pipelines (
    id          SERIAL_KEY,
    project     TEXT NOT NULL,
    name        TEXT NOT NULL,
    description TEXT NOT NULL,
    version     BIGINT NOT NULL,
    version_id  BIGINT NOT NULL,
    draft_id    BIGINT NOT NULL,
    revision    BIGINT NOT NULL,
    online      BOOLEAN NOT NULL,
    deleted     BOOLEAN NOT NULL,
    ticked      BIGINT NOT NULL,
    next_tick   BIGINT NOT NULL,
    clock       TEXT NOT NULL,
    UNIQUE (project, name)
);
CREATE INDEX pipelines_by_next_tick ON pipelines (next_tick);

CREATE TABLE labels (
    pipeline_id BIGINT NOT NULL,
    label       TEXT NOT NULL,
    PRIMARY KEY (pipeline_id, label)
);

CREATE TABLE versions (
    id          SERIAL_KEY,
    pipeline_id BIGINT NOT NULL,
    number      BIGINT NOT NULL,
    definition  TEXT NOT NULL,
    source      TEXT NOT NULL,
    files       TEXT NOT NULL,
    tree        TEXT NOT NULL,
    root        TEXT NOT NULL,
    message     TEXT NOT NULL,
    author      TEXT NOT NULL,
    created     BIGINT NOT NULL
);
CREATE INDEX versions_by_number ON versions (pipeline_id, number);

CREATE TABLE uploads (
    project TEXT NOT NULL,
    path    TEXT NOT NULL,
    digest  TEXT NOT NULL,
    size    BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (project, path)
);

CREATE TABLE runs (
    seq         SERIAL_KEY,
    id          TEXT NOT NULL UNIQUE,
    pipeline_id BIGINT NOT NULL,
    project     TEXT NOT NULL,
    pipeline    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    version_id  BIGINT NOT NULL,
    state       TEXT NOT NULL,
    paused      BOOLEAN NOT NULL,
    execution   TEXT NOT NULL,
    date        TEXT NOT NULL,
    time        BIGINT NOT NULL,
    timezone    TEXT NOT NULL,
    launch      TEXT NOT NULL,
    retried     BOOLEAN NOT NULL,
    trial       BOOLEAN NOT NULL,
    partial     BOOLEAN NOT NULL,
    origin      TEXT NOT NULL,
    actor       TEXT NOT NULL,
    parent_id   TEXT NOT NULL,
    backfill_id TEXT NOT NULL,
    depth       BIGINT NOT NULL,
    outputs     TEXT,
    pins        TEXT,
    error       TEXT NOT NULL,
    waiting_for TEXT NOT NULL,
    pruned      BOOLEAN NOT NULL,
    created     BIGINT NOT NULL,
    started     BIGINT NOT NULL,
    ended       BIGINT NOT NULL
);
CREATE INDEX runs_by_pipeline ON runs (pipeline_id, seq);
-- It holds whatever a list filters by, so that a rare match is found without reading the rows.
CREATE INDEX runs_by_project ON runs (project, seq, pipeline_id, state, date, parent_id, backfill_id);
CREATE INDEX runs_by_day ON runs (date, seq);
CREATE INDEX runs_by_state ON runs (state, seq);
CREATE INDEX runs_by_date ON runs (pipeline_id, date);
CREATE INDEX runs_by_time ON runs (pipeline_id, time);
CREATE INDEX runs_by_end ON runs (ended, pipeline_id);
CREATE INDEX runs_by_parent ON runs (parent_id, ended);
CREATE INDEX runs_by_backfill ON runs (backfill_id, state);

CREATE TABLE task_runs (
    run_id      TEXT NOT NULL,
    name        TEXT NOT NULL,
    item        BIGINT NOT NULL,
    state       TEXT NOT NULL,
    effect      TEXT NOT NULL,
    attempts    BIGINT NOT NULL,
    failures    BIGINT NOT NULL,
    judged      BOOLEAN NOT NULL,
    open        BOOLEAN NOT NULL,
    released    BOOLEAN NOT NULL,
    skip        BOOLEAN NOT NULL,
    due         BIGINT NOT NULL,
    item_values TEXT,
    outputs     TEXT,
    secrets     TEXT NOT NULL,
    memo        TEXT,
    error       TEXT NOT NULL,
    waiting_for TEXT NOT NULL,
    started     BIGINT NOT NULL,
    ended       BIGINT NOT NULL,
    PRIMARY KEY (run_id, name, item)
);

CREATE TABLE attempts (
    run_id   TEXT NOT NULL,
    task     TEXT NOT NULL,
    item     BIGINT NOT NULL,
    number   BIGINT NOT NULL,
    worker   TEXT NOT NULL,
    state    TEXT NOT NULL,
    stop     TEXT NOT NULL,
    error    TEXT NOT NULL,
    child_id TEXT NOT NULL,
    remote   TEXT NOT NULL,
    link     TEXT NOT NULL,
    evidence TEXT,
    started  BIGINT NOT NULL,
    ended    BIGINT NOT NULL,
    PRIMARY KEY (run_id, task, item, number)
);
CREATE INDEX attempts_held ON attempts (worker) WHERE ended = 0;
CREATE INDEX attempts_to_stop ON attempts (worker) WHERE stop <> '';
CREATE INDEX attempts_with_evidence ON attempts (run_id) WHERE evidence IS NOT NULL;

CREATE TABLE events (
    id      SERIAL_KEY,
    run_id  TEXT NOT NULL,
    key     TEXT NOT NULL,
    action  TEXT NOT NULL,
    task    TEXT NOT NULL,
    detail  TEXT NOT NULL,
    actor   TEXT NOT NULL,
    created BIGINT NOT NULL,
    UNIQUE (run_id, key)
);

CREATE TABLE commands (
    run_id  TEXT NOT NULL,
    key     TEXT NOT NULL,
    command TEXT NOT NULL,
    created BIGINT NOT NULL,
    PRIMARY KEY (run_id, key)
);

CREATE TABLE waiters (
    run_id  TEXT NOT NULL,
    task    TEXT NOT NULL,
    item    BIGINT NOT NULL,
    topic   TEXT NOT NULL,
    PRIMARY KEY (run_id, task, item, topic)
);
CREATE INDEX waiters_by_topic ON waiters (topic);

CREATE TABLE leases (
    id           SERIAL_KEY,
    project      TEXT NOT NULL,
    pool         TEXT NOT NULL,
    run_id       TEXT NOT NULL,
    task         TEXT NOT NULL,
    item         BIGINT NOT NULL,
    priority     BIGINT NOT NULL,
    worker_group TEXT NOT NULL,
    granted      BOOLEAN NOT NULL,
    claimed      BOOLEAN NOT NULL,
    created      BIGINT NOT NULL,
    UNIQUE (run_id, task, item)
);
CREATE INDEX leases_in_line ON leases (project, pool, granted, priority, id);

CREATE TABLE workers (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL,
    serves   TEXT NOT NULL,
    slots    BIGINT NOT NULL,
    draining BOOLEAN NOT NULL,
    seen     BIGINT NOT NULL
);

CREATE TABLE business_dates (
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    date    TEXT NOT NULL,
    actor   TEXT NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE missed_ticks (
    id          SERIAL_KEY,
    pipeline_id BIGINT NOT NULL,
    first       BIGINT NOT NULL,
    last        BIGINT NOT NULL,
    count       BIGINT NOT NULL,
    reason      TEXT NOT NULL
);
CREATE INDEX missed_ticks_by_pipeline ON missed_ticks (pipeline_id, id);

CREATE TABLE backfills (
    seq         SERIAL_KEY,
    id          TEXT NOT NULL UNIQUE,
    pipeline_id BIGINT NOT NULL,
    project     TEXT NOT NULL,
    pipeline    TEXT NOT NULL,
    version_id  BIGINT NOT NULL,
    state       TEXT NOT NULL,
    launch      TEXT NOT NULL,
    parallel    BIGINT NOT NULL,
    total       BIGINT NOT NULL,
    error       TEXT NOT NULL,
    actor       TEXT NOT NULL,
    created     BIGINT NOT NULL,
    ended       BIGINT NOT NULL
);

CREATE TABLE backfill_ticks (
    backfill_id TEXT NOT NULL,
    position    BIGINT NOT NULL,
    date        TEXT NOT NULL,
    time        BIGINT NOT NULL,
    PRIMARY KEY (backfill_id, position)
);

CREATE TABLE alarms (
    key         TEXT PRIMARY KEY,
    due         BIGINT NOT NULL,
    event       TEXT NOT NULL,
    pipeline_id BIGINT NOT NULL,
    date        TEXT NOT NULL,
    run_id      TEXT NOT NULL,
    task        TEXT NOT NULL,
    item        BIGINT NOT NULL,
    attempt     BIGINT NOT NULL
);
CREATE INDEX alarms_by_due ON alarms (due);

CREATE TABLE alerts (
    id          SERIAL_KEY,
    project     TEXT NOT NULL,
    alert_group TEXT NOT NULL,
    channel     TEXT NOT NULL,
    run_id      TEXT NOT NULL,
    message     TEXT NOT NULL,
    state       TEXT NOT NULL,
    tries       BIGINT NOT NULL,
    error       TEXT NOT NULL,
    created     BIGINT NOT NULL
);
CREATE INDEX alerts_by_state ON alerts (state, id);
CREATE INDEX alerts_by_run ON alerts (run_id);

CREATE TABLE task_lineages (
    run_id   TEXT NOT NULL,
    task     TEXT NOT NULL,
    item     BIGINT NOT NULL,
    date     TEXT NOT NULL,
    gaps     TEXT,
    warnings TEXT,
    tried    TEXT,
    PRIMARY KEY (run_id, task, item)
);
CREATE INDEX task_lineages_tried ON task_lineages (date) WHERE tried IS NOT NULL;

-- In the tables of the lineage graph, trial keeps debug runs apart from production.
CREATE TABLE datasets (
    trial     BOOLEAN NOT NULL,
    name      TEXT NOT NULL,
    namespace TEXT NOT NULL,
    last_part TEXT NOT NULL,
    columns   TEXT,
    witness   TEXT NOT NULL,
    sighted   TEXT,
    written   TEXT,
    used      BIGINT NOT NULL,
    PRIMARY KEY (trial, name, namespace)
);
CREATE INDEX datasets_by_last_part ON datasets (last_part);

CREATE TABLE lineage_jobs (
    trial      BOOLEAN NOT NULL,
    project    TEXT NOT NULL,
    pipeline   TEXT NOT NULL,
    task       TEXT NOT NULL,
    version_id BIGINT NOT NULL,
    run_id     TEXT NOT NULL,
    revised    BIGINT NOT NULL,
    gaps       TEXT,
    PRIMARY KEY (project, pipeline, task, trial)
);
CREATE INDEX lineage_jobs_with_gaps ON lineage_jobs (trial) WHERE gaps IS NOT NULL;

CREATE TABLE lineage_edges (
    id             SERIAL_KEY,
    trial          BOOLEAN NOT NULL,
    project        TEXT NOT NULL,
    pipeline       TEXT NOT NULL,
    task           TEXT NOT NULL,
    from_namespace TEXT NOT NULL,
    from_name      TEXT NOT NULL,
    from_column    TEXT NOT NULL,
    to_namespace   TEXT NOT NULL,
    to_name        TEXT NOT NULL,
    to_column      TEXT NOT NULL,
    role           TEXT NOT NULL,
    expression     TEXT NOT NULL,
    since          BIGINT NOT NULL,
    until          BIGINT NOT NULL
);
CREATE INDEX lineage_edges_by_source ON lineage_edges (from_name, role);
CREATE INDEX lineage_edges_by_target ON lineage_edges (to_name, role);
CREATE INDEX lineage_edges_of_tables ON lineage_edges (project, pipeline) WHERE role = 'table';
CREATE INDEX lineage_edges_by_job ON lineage_edges (project, pipeline, task, until);

CREATE TABLE dataset_uses (
    run_id     TEXT NOT NULL,
    task       TEXT NOT NULL,
    item       BIGINT NOT NULL,
    attempt    BIGINT NOT NULL,
    position   BIGINT NOT NULL,
    trial      BOOLEAN NOT NULL,
    project    TEXT NOT NULL,
    pipeline   TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    access     TEXT NOT NULL,
    partitions TEXT,
    row_count  BIGINT,
    columns    TEXT,
    date       TEXT NOT NULL,
    ended      BIGINT NOT NULL,
    PRIMARY KEY (run_id, task, item, attempt, position)
);
CREATE INDEX dataset_uses_by_dataset ON dataset_uses (name, ended);

CREATE TABLE dataset_writes (
    name      TEXT NOT NULL,
    namespace TEXT NOT NULL,
    date      TEXT NOT NULL,
    project   TEXT NOT NULL,
    pipeline  TEXT NOT NULL,
    task      TEXT NOT NULL,
    run_id    TEXT NOT NULL,
    ended     BIGINT NOT NULL,
    PRIMARY KEY (name, namespace, date, project, pipeline, task)
);
CREATE INDEX dataset_writes_by_job ON dataset_writes (project, pipeline, task, date);

CREATE TABLE dataset_checks (
    trial     BOOLEAN NOT NULL,
    name      TEXT NOT NULL,
    namespace TEXT NOT NULL,
    project   TEXT NOT NULL,
    pipeline  TEXT NOT NULL,
    task      TEXT NOT NULL,
    results   TEXT,
    run_id    TEXT NOT NULL,
    date      TEXT NOT NULL,
    ended     BIGINT NOT NULL,
    PRIMARY KEY (trial, name, namespace, project, pipeline, task)
);

CREATE TABLE schema_changes (
    id        SERIAL_KEY,
    namespace TEXT NOT NULL,
    name      TEXT NOT NULL,
    date      TEXT NOT NULL,
    noticed   BIGINT NOT NULL,
    change    TEXT NOT NULL
);
CREATE INDEX schema_changes_by_dataset ON schema_changes (name);
CREATE INDEX schema_changes_by_date ON schema_changes (date);

CREATE TABLE dataset_triggers (
    last_part   TEXT NOT NULL,
    pipeline_id BIGINT NOT NULL,
    PRIMARY KEY (last_part, pipeline_id)
);

CREATE TABLE open_events (
    run_id  TEXT PRIMARY KEY,
    event   TEXT NOT NULL,
    created BIGINT NOT NULL
);

CREATE TABLE outgoing_events (
    id       SERIAL_KEY,
    body     TEXT NOT NULL,
    rejected BOOLEAN NOT NULL,
    error    TEXT NOT NULL
);

CREATE TABLE repairs (
    seq     SERIAL_KEY,
    id      TEXT NOT NULL UNIQUE,
    state   TEXT NOT NULL,
    plan    TEXT NOT NULL,
    error   TEXT NOT NULL,
    actor   TEXT NOT NULL,
    created BIGINT NOT NULL,
    ended   BIGINT NOT NULL
);
CREATE INDEX repairs_by_end ON repairs (ended);

CREATE TABLE repair_steps (
    repair_id TEXT NOT NULL,
    position  BIGINT NOT NULL,
    state     TEXT NOT NULL,
    run_id    TEXT NOT NULL,
    error     TEXT NOT NULL,
    finished  BIGINT NOT NULL,
    PRIMARY KEY (repair_id, position)
);
CREATE INDEX repair_steps_by_run ON repair_steps (run_id);

CREATE TABLE users (
    name     TEXT PRIMARY KEY,
    password TEXT NOT NULL,
    subject  TEXT NOT NULL,
    admin    BOOLEAN NOT NULL,
    disabled BOOLEAN NOT NULL,
    created  BIGINT NOT NULL
);

CREATE TABLE members (
    user_name TEXT NOT NULL,
    project   TEXT NOT NULL,
    role      TEXT NOT NULL,
    PRIMARY KEY (user_name, project)
);

CREATE TABLE tokens (
    id        TEXT PRIMARY KEY,
    hash      TEXT NOT NULL UNIQUE,
    kind      TEXT NOT NULL,
    user_name TEXT NOT NULL,
    name      TEXT NOT NULL,
    project   TEXT NOT NULL,
    role      TEXT NOT NULL,
    serves    TEXT,
    created   BIGINT NOT NULL,
    expires   BIGINT NOT NULL
);

CREATE TABLE secrets (
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    sealed  TEXT NOT NULL,
    actor   TEXT NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE shared_objects (
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL,
    settings TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE TABLE grants (
    project TEXT NOT NULL,
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL,
    PRIMARY KEY (project, kind, name)
);

CREATE TABLE audits (
    id      SERIAL_KEY,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    project TEXT NOT NULL,
    target  TEXT NOT NULL,
    status  BIGINT NOT NULL,
    created BIGINT NOT NULL
);
CREATE INDEX audits_by_project ON audits (project, id);
