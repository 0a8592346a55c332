"""Which MLflow store a run talks to."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow import MlflowClient


def connect() -> "MlflowClient":
    """A client of `MLFLOW_TRACKING_URI`, else of the SQLite file in the current folder."""
    import mlflow

    if not mlflow.tracking.is_tracking_uri_set() and not os.environ.get("MLFLOW_TRACKING_URI"):
        mlflow.set_tracking_uri(f"sqlite:///{Path('mlflow.db').absolute().as_posix()}")
    return mlflow.MlflowClient()


def experiment_id(client: "MlflowClient", name: str) -> str:
    """Creates it if need be. `mlflow.set_experiment` would also move a caller's later runs."""
    from mlflow.exceptions import MlflowException

    if experiment := client.get_experiment_by_name(name):
        return str(experiment.experiment_id)
    try:
        return str(client.create_experiment(name))
    except MlflowException:
        # Another job may have created it meanwhile.
        if experiment := client.get_experiment_by_name(name):
            return str(experiment.experiment_id)
        raise
