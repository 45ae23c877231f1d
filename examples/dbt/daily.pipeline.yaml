description: Copies the shop's orders in, builds the marts with dbt, and reports from Python.
same_worker: true
tasks:
  - name: load
    copy:
      from: {file: data/orders.csv}
      to: {connection: dw, table: raw_orders, mode: replace, create: true}
  - name: transform
    needs: load
    dbt: {project: transform, connection: dw}
  - name: export
    needs: transform
    copy:
      from: {connection: dw, table: revenue}
      to: {file: "reports/revenue-${date}.csv"}
  - name: report
    needs: export
    environment: report
    python: {file: report.py, function: main}
