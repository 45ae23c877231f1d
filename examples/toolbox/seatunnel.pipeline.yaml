description: Exports a day's orders to Parquet, with a job in SeaTunnel's own format.
tasks:
  - name: export
    seatunnel:
      file: jobs/export.conf
      master: local
      vars: {day: "${date}", password: "${conn:shop.password}"}
