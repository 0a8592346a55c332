"""Starts Spark, or joins the session of `spark-submit` or of the caller."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from traitscope.errors import TraitscopeError
from traitscope.spark.java import INSTALL_JAVA, require_java
from traitscope.spark.settings import SparkSettings

_DEFAULTS = {
    "spark.app.name": "traitscope",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.ui.showConsoleProgress": "false",
}
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    # Adaptive execution merges these on small inputs.
    "spark.sql.shuffle.partitions": "32",
}
_RAISED_ON_EXECUTOR = re.compile(
    r"traitscope\.errors\.TraitscopeError: (.+?)(?:\n\n|\n\t|\Z)", re.S
)


@contextmanager
def spark_session(settings: SparkSettings, log_file: Path) -> Iterator[SparkSession]:
    """A session, stopped afterwards unless the caller had one. Our JVM logs to `log_file`."""
    if active := SparkSession.getActiveSession():
        yield active
        return
    spark = start_spark(settings, log_file)
    try:
        yield spark
    finally:
        spark.stop()


def start_spark(settings: SparkSettings, log_file: Path) -> SparkSession:
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if is_submitted:
        SparkContext._ensure_initialized()
    conf = SparkConf()
    conf.setIfMissing("spark.master", settings.master)
    is_local = conf.get("spark.master", "").startswith("local")
    for key, value in {
        **_DEFAULTS,
        **(_LOCAL_DEFAULTS if is_local else {}),
        **settings.conf,
    }.items():
        conf.setIfMissing(key, value)
    if is_local:
        os.environ["PYSPARK_PYTHON"] = sys.executable
    if not is_submitted:
        _launch_jvm(conf, settings, log_file)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _launch_jvm(conf: SparkConf, settings: SparkSettings, log_file: Path) -> None:
    require_java()
    conf.setIfMissing("spark.driver.memory", settings.driver_memory)
    conf.setIfMissing("spark.driver.extraJavaOptions", "-XX:+UseParallelGC")
    # The JVM and its Python workers keep the standard error that it is launched with.
    terminal = os.dup(2)
    try:
        with log_file.open("ab") as log:
            os.dup2(log.fileno(), 2)
            SparkContext._ensure_initialized(conf=conf)
    except PySparkRuntimeError:
        said = log_file.read_text(errors="replace").strip().splitlines()[:2]
        raise TraitscopeError("\n".join(["Java did not start.", *said, INSTALL_JAVA])) from None
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


def raised_on_executor(error: BaseException) -> TraitscopeError | None:
    """Our own error, dug out of the stack traces that Spark wraps it in."""
    found = _RAISED_ON_EXECUTOR.search(str(error))
    return TraitscopeError(found[1].strip()) if found else None
