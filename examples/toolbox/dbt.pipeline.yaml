description: Builds a dbt project on PostgreSQL, with a profile that is written from a connection.
params: {full: false}
tasks:
  - name: transform
    dbt: {project: transform, connection: warehouse, vars: {day: "${date}"}, full_refresh: "${full}"}
