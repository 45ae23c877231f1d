CREATE TEMPORARY VIEW events USING parquet OPTIONS (path 'data/events');
CREATE TABLE IF NOT EXISTS kinds (kind BIGINT, events BIGINT, day STRING) USING parquet PARTITIONED BY (day);

INSERT OVERWRITE TABLE kinds PARTITION (day = ${date})
SELECT kind, count(*) FROM events WHERE day = ${date} GROUP BY kind;
