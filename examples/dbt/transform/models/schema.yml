sources:
  - {name: shop, schema: "{{ target.schema }}", tables: [{name: raw_orders}]}
models:
  - {name: orders, columns: [{name: id, data_tests: [unique]}]}
  - {name: revenue, columns: [{name: region, data_tests: [not_null]}]}
