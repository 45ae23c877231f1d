"""Reads the last event that Tideway exported, and reports a Spark job that its task started."""

import json
import sys
from datetime import datetime, timezone
from pathlib import Path

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import (
    parent_run,
    processing_engine_run,
    symlinks_dataset,
)
from openlineage.client.uuid import generate_new_uuid

task = json.loads(Path(sys.argv[1]).read_text().splitlines()[-1])
engine = task["run"]["facets"]["processing_engine"]
expected = processing_engine_run.ProcessingEngineRunFacet(name=engine["name"], version=engine["version"])
assert engine["_schemaURL"] == expected._schemaURL, expected._schemaURL

parent = parent_run.ParentRunFacet(
    run=parent_run.Run(runId=task["run"]["runId"]),
    job=parent_run.Job(namespace=task["job"]["namespace"], name=task["job"]["name"]),
)
table = symlinks_dataset.Identifier(namespace="hive://hms.example:9083", name="ods.orders", type="TABLE")
output = OutputDataset(
    namespace="hdfs://nn:8020",
    name="/warehouse/ods.db/orders",
    facets={"symlinks": symlinks_dataset.SymlinksDatasetFacet(identifiers=[table])},
)
run = Run(runId=str(generate_new_uuid()), facets={"parent": parent})
client = OpenLineageClient()
for state in RunState.START, RunState.COMPLETE:
    now = datetime.now(timezone.utc).isoformat()
    client.emit(RunEvent(eventType=state, eventTime=now, run=run, job=Job("spark", "insert"), outputs=[output]))
