description: Loads a spreadsheet's file into a new table, checks it before the commit, and writes part of it as Parquet.
tasks:
  - name: deliver
    shell: |
      mkdir -p data
      printf 'ID;Zip;Amount\n1;01067;19,50\n2;80331;7\n' >data/payments.csv
  - name: load
    needs: deliver
    copy:
      from: {file: data/payments.csv, decimal: ","}
      to: {connection: local, table: payments, mode: merge, key: id, create: true}
      check: {rules: [{not_null: amount}]}
  - name: export
    needs: load
    copy:
      from: {connection: local, table: payments, columns: [id, zip]}
      to: {file: "data/payments-${date}.parquet"}
