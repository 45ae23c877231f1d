-- The columns of DolphinScheduler's tables that an import reads, with a few that it must pass over.
CREATE TABLE t_ds_project (id int, name varchar(255), code bigint);
CREATE TABLE t_ds_WORKFLOW_definition (id int, code bigint, name varchar(255), version int, description text, project_code bigint,
  release_state smallint, global_params text, locations text, warning_group_id int, timeout int, execution_type smallint);
CREATE TABLE t_ds_WORKFLOW_task_relation_log (id int, WORKFLOW_definition_code bigint, WORKFLOW_definition_version int,
  pre_task_code bigint, pre_task_version int, post_task_code bigint, post_task_version int);
CREATE TABLE t_ds_task_definition_log (id int, code bigint, name varchar(255), version int, task_type varchar(50), task_params text,
  flag smallint DEFAULT 1, task_priority smallint DEFAULT 2, worker_group varchar(255) DEFAULT 'default', environment_code bigint DEFAULT -1,
  fail_retry_times int, fail_retry_interval int, timeout_flag smallint DEFAULT 0, timeout_notify_strategy smallint, timeout int DEFAULT 0,
  task_group_id int, cpu_quota int DEFAULT -1);
CREATE TABLE t_ds_schedules (id int, WORKFLOW_definition_code bigint, start_time DATETIME, end_time DATETIME, timezone_id varchar(40),
  crontab varchar(255), failure_strategy smallint, release_state smallint, warning_type smallint, warning_group_id int,
  WORKFLOW_instance_priority int);
CREATE TABLE t_ds_datasource (id int, name varchar(64), type smallint, connection_params text);
CREATE TABLE t_ds_environment (id bigint, code bigint, name varchar(255), config text);
CREATE TABLE t_ds_task_group (id int, name varchar(255), group_size int);
CREATE TABLE t_ds_alertgroup (id int, group_name varchar(255));
CREATE TABLE t_ds_resources (id int, full_name varchar(128));
CREATE TABLE t_ds_project_parameter (id int, project_code bigint, param_name varchar(255), param_value text);

INSERT INTO t_ds_project VALUES (1, 'Data Lake', 10), (2, '报表', 20), (3, 'empty', 30);
INSERT INTO t_ds_WORKFLOW_definition VALUES
  (1, 9007199254740993, 'daily load', 2, NULL, 10, 1, '[{"prop":"day","direct":"IN","type":"VARCHAR","value":"$[yyyyMMdd-1]"}]', '[]', NULL, 0, 1),
  (2, 200, 'report', 1, '', 20, 1, '[]', '[]', 0, 0, 0);
INSERT INTO t_ds_WORKFLOW_task_relation_log VALUES
  (1, 9007199254740993, 1, 0, 0, 11, 1), (2, 9007199254740993, 2, 0, 0, 11, 2), (3, 9007199254740993, 2, 11, 2, 12, 1),
  (4, 9007199254740993, 3, 0, 0, 11, 3), (5, 200, 1, 0, 0, 21, 1), (6, 200, 1, 21, 1, 22, 1);
INSERT INTO t_ds_task_definition_log (id, code, name, version, task_type, task_params, flag) VALUES
  (1, 11, 'extract', 1, 'SHELL', '{"rawScript":"echo outdated"}', 1),
  (2, 11, 'extract', 3, 'SHELL', '{"rawScript":"echo outdated by a switch back"}', 1),
  (3, 12, 'load rows', 1, 'SQL', '{"type":"POSTGRESQL","datasource":4,"sql":"delete from t where day = ${day}","sqlType":"1"}', 1),
  (4, 21, 'wait', 1, 'DEPENDENT', '{"dependence":{"relation":"AND","dependTaskList":[{"relation":"AND","dependItemList":[
    {"projectCode":10,"definitionCode":9007199254740993,"depTaskCode":12,"cycle":"day","dateValue":"today"}]}]}}', 1),
  (5, 22, 'send', 1, 'SHELL', '{"rawScript":"echo sent"}', 0);
INSERT INTO t_ds_task_definition_log VALUES
  (6, 11, 'extract', 2, 'SHELL', '{"rawScript":"echo current","resourceList":[{"id":8}]}', 1, 1, 'default', 70, 2, 1, 1, 1, 30, 5, -1);
INSERT INTO t_ds_schedules VALUES
  (1, 9007199254740993, '2024-01-01 00:00:00', '2124-01-01 00:00:00', 'Asia/Shanghai', '0 0 2 * * ? *', 0, 1, 2, 6, 2),
  (2, 200, '2024-01-01 00:00:00', '2124-01-01 00:00:00', 'Asia/Shanghai', '0 0 3 * * ? *', 1, 0, 0, 0, 2);
INSERT INTO t_ds_datasource VALUES (4, 'dw', 1, '{"user":"etl","password":"marker-1","address":"jdbc:postgresql://pg.example:5432",
  "database":"dw","jdbcUrl":"jdbc:postgresql://pg.example:5432/dw","other":{"currentSchema":"ods","sslpassword":"marker-2"}}');
INSERT INTO t_ds_environment VALUES (1, 70, 'spark3', 'export PATH=${SPARK_HOME}/bin:$PATH');
INSERT INTO t_ds_task_group VALUES (5, 'heavy', 3);
INSERT INTO t_ds_alertgroup VALUES (6, 'on call');
INSERT INTO t_ds_resources VALUES (8, '/lib/job.sh');
INSERT INTO t_ds_project_parameter VALUES (1, 10, 'region', 'eu');
