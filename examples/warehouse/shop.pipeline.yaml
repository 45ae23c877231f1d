description: Stands in for the shop, whose tables another team owns.
tasks:
  - name: tables
    sql: {connection: dw, file: sql/tables.sql}
  - name: deliver
    needs: tables
    sql: {connection: dw, file: sql/shop.sql}
