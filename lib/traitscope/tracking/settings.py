"""Settings of MLflow tracking."""

from traitscope.section import Section, setting


class TrackingSettings(Section):
    """MLflow. The store is `MLFLOW_TRACKING_URI`, else `mlflow.db` in the current folder."""

    experiment: str = setting(
        "", "The experiment of the runs; if empty, `MLFLOW_EXPERIMENT_NAME`, else `traitscope`."
    )
