description: Checks a day's orders. One has no customer, which is within what the rule allows.
tasks:
  - name: load
    sql:
      script: |
        CREATE TABLE IF NOT EXISTS orders (id INTEGER, day TEXT, customer TEXT, state TEXT, amount REAL);
        DELETE FROM orders WHERE day = ${date};
        INSERT INTO orders (id, day, customer, state, amount)
        VALUES (1, ${date}, 'C01', 'paid', 19.5), (2, ${date}, NULL, 'open', 7), (3, ${date}, 'C02', 'paid', 120);
  - name: quality
    needs: load
    check:
      table: orders
      where: day = ${date}
      rules:
        - unique: id
        - {not_null: customer, max_violations: 1}
        - pattern: {column: customer, regex: "^C[0-9]+$"}
        - allowed: {column: state, values: [open, paid]}
        - range: {column: amount, min: 0}
        - row_count: {min: 1}
        - change: {of: sum(amount), max: 30%}
