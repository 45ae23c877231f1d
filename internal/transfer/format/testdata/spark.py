"""Writes spark.parquet and spark-legacy.parquet. Run it here with spark-submit."""

import glob
import shutil
import tempfile

from pyspark.sql import SparkSession

ROWS = """SELECT * FROM VALUES
  (9007199254740993, -12345678901234567890.0123456789, -0.05, TIMESTAMP '1969-12-31 23:59:59.999999Z', DATE '2027-03-01', X'00FF',
   array(array(1, NULL), array(), NULL), map('a', array(named_struct('x', 1.5D, 'y', '"'))), named_struct('n', 1, 'of', map(7, true))),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (0, 0, 0, TIMESTAMP '2027-03-01 10:00:00+02:00', DATE '1969-12-31', X'', array(), map(), named_struct('n', NULL, 'of', NULL))
  AS t (id, price, small, at, day, content, lists, mapped, nested)"""

spark = SparkSession.builder.getOrCreate()
for name, legacy in ("spark", "false"), ("spark-legacy", "true"):
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
    with tempfile.TemporaryDirectory() as folder:
        spark.sql(ROWS).coalesce(1).write.mode("overwrite").parquet(folder)
        shutil.copy(glob.glob(folder + "/*.parquet")[0], name + ".parquet")
