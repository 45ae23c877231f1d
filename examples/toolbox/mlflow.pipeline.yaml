description: Trains a model, and passes on the id of MLflow's run. It logs to the worker's MLFLOW_TRACKING_URI.
tasks:
  - name: train
    mlflow:
      project: model
      experiment: demand
      env_manager: local
      params: {day: "${date}"}
  - name: show
    needs: train
    command: [echo, "trained in ${train:run_id}"]
