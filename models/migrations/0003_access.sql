-- A project without a row has been changed only by administrators, and is trusted.
CREATE TABLE trusts (
    project TEXT PRIMARY KEY,
    trusted BOOLEAN NOT NULL,
    actor   TEXT NOT NULL,
    updated BIGINT NOT NULL
);
INSERT INTO trusts (project, trusted, actor, updated) SELECT name, TRUE, '', 0 FROM projects;

ALTER TABLE datasets ADD COLUMN owner TEXT NOT NULL DEFAULT '';
ALTER TABLE datasets ADD COLUMN owned_since BIGINT NOT NULL DEFAULT 0;

-- An audience lists the projects for which a posted event counts. NULL is all of them.
ALTER TABLE dataset_writes ADD COLUMN audience TEXT;
ALTER TABLE lineage_jobs ADD COLUMN audience TEXT;
ALTER TABLE open_events ADD COLUMN poster TEXT NOT NULL DEFAULT '';

CREATE TABLE publishers (
    project  TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    actor    TEXT NOT NULL,
    owns     TEXT,
    revoked  TEXT,
    PRIMARY KEY (project, pipeline)
);
INSERT INTO publishers (project, pipeline, actor, owns)
SELECT p.project, p.name, v.author, NULL
FROM pipelines p JOIN versions v ON v.id = p.version_id JOIN users u ON u.name = v.author
WHERE u.admin;

-- Each dataset goes to the project with the earliest known write, and the others that wrote it keep that right.
CREATE TABLE first_writes AS
SELECT name, namespace, project, MIN(since) AS since FROM (
    SELECT name, namespace, project, ended AS since FROM dataset_writes WHERE pipeline <> ''
    UNION ALL
    SELECT to_name, to_namespace, project, since FROM lineage_edges WHERE pipeline <> '' AND to_name <> '' AND NOT trial
) writes GROUP BY name, namespace, project;

UPDATE datasets SET owner = ranked.project, owned_since = ranked.since
FROM (
    SELECT name, namespace, project, since, ROW_NUMBER() OVER (PARTITION BY name, namespace ORDER BY since, project) AS place
    FROM first_writes
) ranked
WHERE ranked.place = 1 AND ranked.name = datasets.name AND ranked.namespace = datasets.namespace AND NOT datasets.trial;

INSERT INTO grants (project, kind, name)
SELECT DISTINCT w.project, 'datasets', d.owner
FROM first_writes w JOIN datasets d ON d.name = w.name AND d.namespace = w.namespace AND NOT d.trial
WHERE w.project <> d.owner;

DROP TABLE first_writes;

-- Work that SQL cannot do, which the first server to start does and then deletes.
CREATE TABLE pending_upgrades (name TEXT PRIMARY KEY);
INSERT INTO pending_upgrades (name)
SELECT 'seal typed secrets' WHERE EXISTS (SELECT 1 FROM projects) OR EXISTS (SELECT 1 FROM shared_objects);
