description: Runs a PySpark job, and overwrites a partition with Spark SQL.
environment: spark
params: {master: "local[1]"}
tasks:
  - name: generate
    spark: {app: jobs/generate.py, args: ["${date}"], master: "${master}", driver_memory: 1g}
    writes: [data/events]
  - name: aggregate
    needs: generate
    spark: {sql_file: jobs/aggregate.sql, master: "${master}", conf: {spark.sql.shuffle.partitions: 1}}
