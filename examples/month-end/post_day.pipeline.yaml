description: Posts a business day's entries to the ledger.
labels: [finance]
schedule: {cron: "0 19 * * *", timezone: Europe/Berlin, calendar: frankfurt, catch_up: all}
tasks:
  - name: post
    pool: books
    retries: 2
    sql: {connection: books, file: sql/post_day.sql}
