description: Loads the shop's orders, a partner's file of stores and an API's products, and exports what they sum to.
params:
  api: http://127.0.0.1:8099
tasks:
  - name: shop
    description: Stands in for the shop, whose database another team owns.
    sql: {connection: shop, file: sql/shop.sql}

  - name: orders
    needs: shop
    copy:
      from: {connection: shop, table: orders, where: "day = ${date}"}
      to: {connection: dw, table: raw_orders, mode: replace, where: "day = ${date}", create: true}
      check: {rules: [{unique: id}, {range: {column: quantity, min: 1}}]}

  - name: stores
    copy:
      from: {file: inbox/stores.csv, decimal: ",", date_order: dmy, rename: {Store ID: id}}
      to: {connection: dw, table: raw_stores, mode: replace, create: true}

  - name: products
    copy:
      from: {url: "${api}/products-1.json", records: data, next: links.next}
      to: {connection: dw, table: raw_products, mode: merge, key: sku, create: true}

  - name: revenue
    needs: [orders, stores, products]
    copy:
      from:
        connection: dw
        query: |
          SELECT s.zip AS zip, sum(o.quantity * p.price) AS revenue
          FROM raw_orders o JOIN raw_stores s ON s.id = o.store JOIN raw_products p ON p.sku = o.sku
          WHERE o.day = ${date}
          GROUP BY s.zip ORDER BY s.zip
      to: {file: "out/revenue-${date}.csv"}
