import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("generate").getOrCreate()
events = spark.range(1000).selectExpr("id", "id % 7 AS kind")
events.write.mode("overwrite").parquet(f"data/events/day={sys.argv[1]}")
