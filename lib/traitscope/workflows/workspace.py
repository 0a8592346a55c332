"""All that the stages need of whoever runs them: a command, or the Python API."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from traitscope.settings.loading import Settings
from traitscope.spark.progress import showing_progress
from traitscope.store.checkpoints import digest_of
from traitscope.store.location import Location
from traitscope.tracking.registry import ResolvedModel, resolve_model

log = logging.getLogger(__name__)


class Workspace(ABC):
    """Settings, Spark, folders to work in, and a record of what was done.

    `scratch` is on the driver's disk. Executors reach `work` and `checkpoints` too.
    Stages fill `facts` (sections of the manifest), `metrics` (for the manifest and MLflow) and
    `notes` (lines of the summary).
    """

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self.settings = settings
        self.scratch = scratch
        # Of the posts that the stages work on.
        self.fingerprint = ""
        self.models: dict[str, dict[str, Any]] = {}
        self.facts: dict[str, Any] = {}
        self.metrics: dict[str, float] = {}
        self.notes: list[str] = []
        self._seconds: dict[str, float] = {}

    @property
    @abstractmethod
    def spark(self) -> SparkSession: ...

    @property
    @abstractmethod
    def work(self) -> Location: ...

    @property
    @abstractmethod
    def checkpoints(self) -> Location: ...

    @abstractmethod
    def publish_model(self, kind: str, saved: Path) -> ResolvedModel:
        """Take a new model, which is saved in `scratch`."""

    @abstractmethod
    def log_history(self, steps: Sequence[Mapping[str, float]]) -> None:
        """Take metrics that have a value for each round or epoch."""

    @contextmanager
    def stage(self, name: str, doing: str) -> Iterator[None]:
        """Announce, watch and time a stage."""
        spark = self.spark
        log.info(doing)
        started = time.monotonic()
        with showing_progress(spark):
            yield
        self._seconds[name] = self._seconds.get(name, 0) + time.monotonic() - started

    def checkpoint(self, stage: str, *depends_on: object) -> Location:
        """The folder for `checkpoints.once`. What the stage did for other input is removed."""
        folder = self.checkpoints / f"{stage}-{digest_of(self.fingerprint, *depends_on)}"
        for other in self.checkpoints.children():
            if other != folder and other.name.rpartition("-")[0] == stage:
                other.delete()
        return folder

    @property
    def versions(self) -> dict[str, str]:
        return {kind: self.models[kind]["version"] for kind in sorted(self.models, reverse=True)}

    def use_model(self, kind: str, reference: str) -> ResolvedModel:
        """Resolve a reference to one version, and record that."""
        model = resolve_model(reference, kind, self.scratch / "fetched")
        self.models[kind] = {"reference": model.reference, "version": model.version}
        return model
