description: Calls a PostgreSQL procedure, and takes a value back from it.
tasks:
  - name: create
    sql:
      connection: warehouse
      script: |
        CREATE OR REPLACE PROCEDURE days_left(day date, OUT days integer) LANGUAGE sql
        AS $$ SELECT (date_trunc('month', day) + interval '1 month')::date - day $$
  - name: call
    needs: create
    procedure: {connection: warehouse, call: days_left, args: ["${date}", {out: days}]}
