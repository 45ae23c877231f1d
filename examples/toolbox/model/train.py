import sys

import mlflow

with mlflow.start_run():
    mlflow.set_tag("trained_for", sys.argv[1])
    mlflow.log_metric("error", 0.12)
