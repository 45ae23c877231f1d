description: Copies a day's orders from MySQL to PostgreSQL, with a job that Tideway writes.
tasks:
  - name: copy
    datax:
      from: {connection: shop, table: orders, columns: [id, day, amount], where: "day = ${date}", split_by: id}
      to: {connection: warehouse, table: ods.orders, before: "DELETE FROM ods.orders WHERE day = ${date}"}
      channels: 4
