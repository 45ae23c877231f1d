description: The first layer. Cleans what the shop delivers.
on_update: [{connection: dw, table: raw_orders}, {connection: dw, table: raw_customers}]
tasks:
  - name: orders
    sql: {connection: dw, file: sql/stg_orders.sql}
  - name: customers
    sql: {connection: dw, file: sql/stg_customers.sql}
