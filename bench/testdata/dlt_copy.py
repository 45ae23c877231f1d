"""Copies the table orders from MySQL to PostgreSQL with dlt, and prints the seconds that took, without Python's start."""

import sys
import time

import dlt
from dlt.sources.sql_database import sql_table

source, target, backend, loader = sys.argv[1:]
began = time.monotonic()
orders = sql_table(
    credentials=source.replace("mysql://", "mysql+pymysql://"),
    table="orders",
    backend=backend,
    chunk_size=100_000,
    backend_kwargs={"conn": source} if backend == "connectorx" else {},
)
pipeline = dlt.pipeline("bench", destination=dlt.destinations.postgres(target), dataset_name="dlt")
pipeline.run(orders, loader_file_format=loader, write_disposition="append")
print(time.monotonic() - began)
