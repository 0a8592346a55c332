"""Runs the commands' stages on the caller's session, with no output folder and no MLflow run."""

import atexit
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from pyspark.sql import SparkSession

from traitscope.api.scratch import new_folder
from traitscope.api.sessions import session
from traitscope.errors import TraitscopeError
from traitscope.settings.loading import Settings
from traitscope.spark.session import hide_local_folders, is_local, unwrapping_errors
from traitscope.store.location import Location
from traitscope.store.privacy import make_private_folder
from traitscope.tracking.registry import ResolvedModel
from traitscope.workflows.workspace import Workspace

log = logging.getLogger(__name__)


class CallWorkspace(Workspace):
    """For one call of the API. `published` is the model that the call made."""

    published: ResolvedModel

    def __init__(self, settings: Settings, spark: SparkSession | None) -> None:
        super().__init__(settings, new_folder())
        self._spark = spark

    @property
    def spark(self) -> SparkSession:
        return self._spark or session()

    @cached_property
    def work(self) -> Location:
        context = self.spark.sparkContext
        if is_local(context):
            return Location.of(self.scratch / "work")
        if not (shared := context.getCheckpointDir()):
            raise TraitscopeError(
                "On a cluster, this needs a folder that the driver and the executors share. "
                "Name one with spark.sparkContext.setCheckpointDir."
            )
        # Hadoop writes a local path as file:/path.
        work = Location.of(re.sub("^file:/+", "/", shared)) / f"traitscope-{self.scratch.name}"
        make_private_folder(work)
        atexit.register(work.delete)
        return work

    @property
    def checkpoints(self) -> Location:
        return self.work / "checkpoints"

    def publish_model(self, kind: str, saved: Path) -> ResolvedModel:
        self.work.delete()
        self.published = ResolvedModel.of_folder(saved, str(saved))
        return self.published

    def log_history(self, steps: Sequence[Mapping[str, float]]) -> None:
        """The model holds its history, and there is no run to log it to."""


@contextmanager
def working(settings: Settings, spark: SparkSession | None) -> Iterator[CallWorkspace]:
    """What a command would say in its summary is logged as warnings."""
    space = CallWorkspace(settings, spark)
    if spark:
        hide_local_folders(spark)
    try:
        with unwrapping_errors():
            yield space
    except BaseException:
        # No later call resumes from it, and it holds post text.
        if "work" in vars(space):
            space.work.delete()
        raise
    for note in space.notes:
        log.warning(note)
