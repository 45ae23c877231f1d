description: Loads a day's orders, totals them by region and writes a report.
labels: [finance]
params:
  orders: 5000
  min_orders: 1000
param_docs:
  orders: How many orders the shop makes up for the day.
  min_orders: With fewer than this the day looks incomplete, and gets no report.
param_types: {orders: {type: integer, min: 1}, min_orders: integer}
schedule: {cron: "0 2 * * *"}
same_worker: true # the SQLite file is on the worker
outputs:
  orders: ${load:orders}
tasks:
  - name: create_tables
    sql: {file: sql/create_tables.sql}

  - name: make_orders
    description: Stands in for an extract from a real shop.
    needs: create_tables
    sql: {file: sql/make_orders.sql}

  - name: load
    needs: make_orders
    retries: 2
    sql: {file: sql/load.sql}

  - name: aggregate
    needs: load
    when: ${load:orders} >= ${min_orders}
    sql: {file: sql/aggregate.sql, collect: true}

  - name: report
    needs: aggregate
    reads: {table: daily_revenue}
    writes: "reports/sales-${date}.txt"
    shell: |
      mkdir -p reports
      {
        echo "Sales for ${date}: ${load:orders} paid orders"
        printf '%s\n' ${aggregate:line}
      } | tee "reports/sales-${date}.txt"

  - name: warn_of_thin_day
    needs: load
    when: ${load:orders} < ${min_orders}
    shell: echo "Only ${load:orders} paid orders on ${date}; no report was written."
