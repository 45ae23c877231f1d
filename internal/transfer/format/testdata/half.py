"""Writes half.parquet, whose FLOAT16 columns come before one that can be read."""

import pyarrow as pa
import pyarrow.parquet as pq

half = pa.array([None], pa.float16())
nested = pa.StructArray.from_arrays([half, pa.array([1])], ["a", "b"])
pq.write_table(pa.table({"half": half, "nested": nested, "id": [7]}), "half.parquet", store_schema=False)
