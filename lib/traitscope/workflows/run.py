"""What every command does around its own stages: lease, Spark, MLflow, manifest, summary."""

import logging
import math
import platform
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from traitscope import __version__
from traitscope.errors import TraitscopeError, without_credentials
from traitscope.report.summary import summary
from traitscope.settings.loading import flatten, recorded_settings
from traitscope.spark.session import spark_session, unwrapping_errors
from traitscope.spark.tables import read_table, write_table
from traitscope.store.location import Location
from traitscope.store.output import INCREMENTAL, Output
from traitscope.store.schema import Counts
from traitscope.tracking.registry import ResolvedModel
from traitscope.tracking.runs import Tracker
from traitscope.workflows.request import Request
from traitscope.workflows.workspace import Workspace

log = logging.getLogger(__name__)


class Run(Workspace):
    """One command, from its request to its committed output."""

    def __init__(self, request: Request, output: Output, resources: ExitStack) -> None:
        # After an early failure, Spark's warm-up may still be writing there.
        folder = tempfile.TemporaryDirectory("-traitscope", ignore_cleanup_errors=True)
        scratch = resources.enter_context(folder)
        super().__init__(request.settings, Path(scratch))
        self.request = request
        self.output = output
        self.tracker = Tracker()
        # About how much text the run will handle, by which Spark is set up.
        self.input_bytes = math.inf
        self.counts = Counts(0, 0, {})
        self._started = time.monotonic()
        self._resources = resources

    @cached_property
    def spark(self) -> SparkSession:
        """Started on first use, so that what can be checked without it fails at once."""
        log.info("Starting Spark")
        started = time.monotonic()
        command, settings = self.request.command, self.settings
        self.tracker.start(command, settings.tracking, dict(flatten(recorded_settings(settings))))
        log_file, will_query = self.scratch / "spark.log", command != "ingest"
        session = spark_session(settings.spark, log_file, self.input_bytes, will_query)
        spark = self._resources.enter_context(session)
        if self.request.register:
            self.tracker.require_store()
        self._seconds["start"] = time.monotonic() - started
        return spark

    @property
    def work(self) -> Location:
        return self.output.work

    @property
    def checkpoints(self) -> Location:
        return self.output.checkpoints

    def log_history(self, steps: Sequence[Mapping[str, float]]) -> None:
        self.tracker.log_history(steps)

    def write_table(self, name: str, rows: DataFrame) -> DataFrame:
        """Write a table of the output, and return its rows as they are read back."""
        files = write_table(rows, self.output.work / name)
        self.output.add_table(name, files)
        return read_table(self.spark, files, rows.schema)

    def publish_model(self, kind: str, saved: Path) -> ResolvedModel:
        """Put a new model in the output and in MLflow, and register it if that was asked for."""
        folder = self.output.add_model(kind, saved)
        model = ResolvedModel.of_folder(saved, str(self.output.folder))
        self.models[kind] = {
            "reference": model.reference,
            "version": model.version,
            "folder": folder,
        }
        if registered := self.tracker.log_model(saved, self.request.register):
            self.models[kind]["registered"] = registered
            self.notes.append(f"Registered as {registered}.")
        return model

    def manifest(self) -> dict[str, Any]:
        """What is known of the run so far."""
        seconds = {**self._seconds, "total": time.monotonic() - self._started}
        return {
            "version": __version__,
            "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "counts": asdict(self.counts),
            **self.facts,
            "models": self.models,
            "metrics": self.metrics,
            "notes": self.notes,
            "settings": recorded_settings(self.settings),
            "seconds": {name: round(value, 2) for name, value in seconds.items()},
            "environment": {
                "machine": platform.machine(),
                "spark": self.spark.version,
                "master": without_credentials(str(self.spark.sparkContext.master)),
            },
            "mlflow": {"run_id": self.tracker.run_id, "unlogged": self.tracker.unlogged},
        }

    def _commit(self, *, is_kept: bool) -> None:
        self.tracker.log_params({f"{kind}.version": v for kind, v in self.versions.items()})
        self.tracker.log_metrics(
            {
                "counts.read": self.counts.read,
                "counts.kept": self.counts.kept,
                **{f"counts.dropped.{why}": n for why, n in self.counts.dropped.items()},
                **{f"seconds.{stage}": value for stage, value in self._seconds.items()},
                **self.metrics,
            }
        )
        manifest = self.manifest()
        self.output.commit(manifest)
        folder = self.output.folder if is_kept else None
        print(summary(manifest, folder, has_report="report" in self._seconds))
        if self.request.register and not any("registered" in m for m in self.models.values()):
            raise TraitscopeError(f"The model is in {self.output.folder}, but is not registered.")


@contextmanager
def running(request: Request, *, is_kept: bool = True) -> Iterator[Run]:
    """Commit the run's output if the block succeeds, and leave the last good one if not.

    The summary names the output unless it is a temporary one, which `is_kept` denies.
    """
    folder = Location.of(request.out)
    _refuse_input_in_output(request.inputs, folder)
    command = INCREMENTAL if request.incremental else request.command
    with Output(folder, command) as output, ExitStack() as resources:
        run = Run(request, output, resources)
        try:
            with unwrapping_errors():
                yield run
                run._commit(is_kept=is_kept)
        except BaseException:
            run.tracker.end(succeeded=False)
            raise
        run.tracker.end(succeeded=True)


def _refuse_input_in_output(inputs: list[str], folder: Location) -> None:
    for source in map(Location.of, inputs):
        if source.real().is_within(folder.real()):
            raise TraitscopeError(
                f"The input {source} lies in the output folder, whose results would be replaced. "
                "Choose another --out."
            )
