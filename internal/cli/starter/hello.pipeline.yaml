description: Counts the day's visits, stores the count and reports it.
params:
  site: example.com
# It fires only on a server, and only after `tideway online`.
schedule: {cron: "0 2 * * *"}
tasks:
  - name: count
    retries: 2
    shell: echo "visits=42" > "$TIDEWAY_OUTPUT"

  - name: store
    needs: count
    sql: {connection: warehouse, file: sql/store.sql}

  - name: report
    needs: store
    when: ${count:visits} > 0
    shell: echo "${site} had ${count:visits} visits on ${date}"
