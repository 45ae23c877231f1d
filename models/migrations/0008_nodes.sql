-- A node is a piece of work inside one attempt, such as a model of dbt.
CREATE TABLE task_nodes (
    run_id    TEXT NOT NULL,
    task      TEXT NOT NULL,
    item      BIGINT NOT NULL,
    id        TEXT NOT NULL,
    position  BIGINT NOT NULL,
    name      TEXT NOT NULL,
    kind      TEXT NOT NULL,
    state     TEXT NOT NULL,
    attempt   BIGINT NOT NULL,
    attempts  BIGINT NOT NULL,
    error     TEXT NOT NULL,
    row_count BIGINT,
    log       TEXT NOT NULL,
    started   BIGINT NOT NULL,
    ended     BIGINT NOT NULL,
    PRIMARY KEY (run_id, task, item, id)
);
CREATE INDEX nodes_in_order ON task_nodes (run_id, task, item, position);
