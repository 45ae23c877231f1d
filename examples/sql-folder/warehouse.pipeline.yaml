description: Each file under sql/ is a task, and the tables that they use put them in order.
sql_tasks: {connection: dw, files: sql}
tasks:
  # This adds a check to the task of sql/marts/revenue.sql. Rows that break it are never committed.
  - name: marts.revenue
    sql:
      check:
        table: revenue
        where: "day = ${date}"
        rules:
          - not_null: region
          - range: {column: amount, min: 0}
          - {row_count: {min: 3}, on_violation: alert}
