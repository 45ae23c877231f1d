description: Imports a day's orders into a Hive partition.
tasks:
  - name: import
    sqoop:
      direction: import
      connection: shop
      table: orders
      where: day = ${date}
      split_by: id
      hive_table: ods.orders
      partition: {dt: "$[yyyyMMdd]"}
      overwrite: true
