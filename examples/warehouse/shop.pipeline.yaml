description: Stands in for the shop, whose tables another team owns.
params:
  slip: "" # a date on which the shop sends its first order in cents
tasks:
  - name: tables
    sql: {connection: dw, file: sql/tables.sql}
  - name: deliver
    needs: tables
    sql: {connection: dw, file: sql/shop.sql}
