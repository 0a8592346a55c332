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
