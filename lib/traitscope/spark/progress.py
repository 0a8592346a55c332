"""Shows that a long stage is alive, and how far Spark's tasks have come."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

_FIRST_REPORT_SECONDS = 10
_LONGEST_SILENCE_SECONDS = 120


@contextmanager
def showing_progress(spark: SparkSession) -> Iterator[None]:
    done = threading.Event()
    reporter = threading.Thread(target=_report, args=(spark, done), daemon=True)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join()


def _report(spark: SparkSession, done: threading.Event) -> None:
    status = spark.sparkContext.statusTracker()
    started, elapsed = time.monotonic(), 0.0
    while not done.wait(min(max(_FIRST_REPORT_SECONDS, elapsed / 4), _LONGEST_SILENCE_SECONDS)):
        elapsed = time.monotonic() - started
        stages = [
            info for each in status.getActiveStageIds() if (info := status.getStageInfo(each))
        ]
        finished = sum(stage.numCompletedTasks for stage in stages)
        total = sum(stage.numTasks for stage in stages)
        log.info("  %.0f s%s", elapsed, f", {finished} of {total} tasks done" if total else "")
