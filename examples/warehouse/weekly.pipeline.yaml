description: Sums each week on its Sunday, once all seven days have passed their check.
schedule: {cron: "0 4 * * SUN"}
tasks:
  - name: revenue
    wait_for_inputs: true
    sql: {connection: dw, file: sql/mart_weekly.sql}
