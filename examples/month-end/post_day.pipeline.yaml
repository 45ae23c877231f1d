description: Posts a business day's entries to the ledger.
labels: [finance]
schedule: {cron: "0 19 * * *", timezone: Europe/Berlin, calendar: frankfurt, catch_up: all}
tasks:
  - name: post
    retries: 2
    sql: {file: sql/post_day.sql}
