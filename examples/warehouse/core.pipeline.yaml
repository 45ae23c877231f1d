description: The second layer. Joins orders to customers.
schedule: {cron: "0 2 * * *"}
tasks:
  - name: staged
    wait_for: staging
  - name: sales
    needs: staged
    sql: {connection: dw, file: sql/core_sales.sql}
  - name: check_sales
    needs: sales
    check:
      connection: dw
      table: core_sales
      where: day = ${date}
      rules: [{not_null: amount}, {range: {column: amount, min: 0}}, {row_count: {min: 1}}]
