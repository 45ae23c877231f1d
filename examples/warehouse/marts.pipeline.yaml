description: The third layer. The tables that reports read.
schedule: {cron: "0 3 * * *"}
defaults: {wait_for_inputs: true}
tasks:
  - name: revenue
    sql: {connection: dw, file: sql/mart_revenue.sql}
  - name: running
    needs: revenue
    sql: {connection: dw, file: sql/mart_running.sql}
  - name: audience
    sql: {connection: dw, file: sql/mart_audience.sql}
