"""Starts Spark, or joins the session of `spark-submit` or of the caller."""

import contextlib
import math
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from traitscope.errors import TraitscopeError
from traitscope.settings.run import SparkSettings
from traitscope.spark.cluster import check_gpu_request, is_local_master
from traitscope.spark.connect import is_connect, not_on_connect, process_uses_connect
from traitscope.spark.java import has_spark_context, join_jvm, launch_jvm
from traitscope.spark.local_folders import hide_local_folders, note_local_space
from traitscope.store.location import Location

_DEFAULTS = {
    "spark.app.name": "traitscope",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # Its pages ask for no password, and listen on every interface.
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # Spark sets this for DataFrames only, and keeps a pool of Python workers for each environment.
    "spark.executorEnv.SPARK_SIMPLIFIED_TRACEBACK": "1",
    # Or glibc hands each large tensor back to the kernel, and faults it in again for the next.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(2**25),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(2**27),
    # Arrow's own allocator does so too, and shares nothing with numpy.
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
    # Huge pages, without which filling Reddit's zstd window takes longer than decompressing.
    "spark.executorEnv.GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # Adaptive execution merges these on small inputs.
    "spark.sql.shuffle.partitions": "32",
    "spark.python.daemon.module": "traitscope.spark.worker_daemon",
    # Only the UI would show the plans that Spark spells out for every query.
    "spark.sql.ui.explainMode": "simple",
}
# On a small input, generating code and planning anew cost more than they save.
_SMALL_BYTES = 2**24
_SMALL_INPUT = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
}
# Below this, loading the libraries in a second Python worker is not worth it.
_TINY_BYTES = 2**21
# Up to here, one process has done the work before Spark has started.
_IN_PROCESS_BYTES = 2**23
_RAISED_ON_EXECUTOR = re.compile(
    r"traitscope\.errors\.(?:TraitscopeError|Unreachable): (.+?)(?:\n\n|\n\t|\Z)", re.S
)


def is_worth_spark(settings: SparkSettings, input_bytes: float) -> bool:
    """Whether a job is large, or its user has a session or asks for one."""
    is_asked_for = settings.conf or settings.master != SparkSettings().master
    has_one = _is_submitted() or has_spark_context() or process_uses_connect()
    return bool(is_asked_for or has_one or input_bytes > _IN_PROCESS_BYTES)


def _is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


@contextmanager
def spark_session(
    settings: SparkSettings, log_file: Path, input_bytes: float = math.inf, will_query: bool = False
) -> Iterator[SparkSession]:
    """A session, stopped afterwards unless the caller had one. Our JVM logs to `log_file`."""
    spark = None
    with contextlib.ExitStack() as resources:
        try:
            if spark := callers_session():
                hide_local_folders(with_this_python(spark))
            else:
                with _keeping_ctrl_c():
                    spark = start_spark(settings, log_file, input_bytes)
                    resources.callback(spark.stop)
                if will_query and is_local(spark.sparkContext):
                    warm_up_sql(spark, Location.of(log_file.parent / "warm-up"))
            yield spark
        except KeyboardInterrupt:
            # Or tasks go on writing to the folders that are tidied next.
            if spark:
                spark.sparkContext.cancelAllJobs()
            raise
        except Exception as error:
            note_local_space(error, settings, log_file)
            raise


@contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """PySpark sets a handler that outlives its session, and calls Java in the midst of a call."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


def callers_session() -> SparkSession | None:
    """Also one that another thread started, or that is a bare SparkContext so far."""
    if not has_spark_context():
        return None
    return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def with_this_python(spark: SparkSession) -> SparkSession:
    """By default Spark runs tasks in the path's `python3`, which may lack traitscope."""
    if is_connect(spark):
        raise not_on_connect("This")
    if is_local(spark.sparkContext) and "PYSPARK_PYTHON" not in os.environ:
        spark.sparkContext.pythonExec = sys.executable
    return spark


def start_spark(
    settings: SparkSettings, log_file: Path, input_bytes: float = math.inf
) -> SparkSession:
    if process_uses_connect():
        raise not_on_connect("This")
    is_submitted = _is_submitted()
    if is_submitted:
        join_jvm()
    conf = SparkConf(loadDefaults=is_submitted)
    conf.setIfMissing("spark.master", settings.master)
    is_one_machine = conf.get("spark.master", "").startswith("local")
    for key, value in {
        **_DEFAULTS,
        **(_LOCAL_DEFAULTS if is_one_machine else {}),
        **(_for_small_input(conf, input_bytes, is_submitted) if is_one_machine else {}),
        **settings.conf,
    }.items():
        conf.setIfMissing(key, value)
    check_gpu_request(conf)
    if is_one_machine:
        os.environ["PYSPARK_PYTHON"] = sys.executable
    if not is_submitted:
        launch_jvm(settings, log_file, input_bytes if is_one_machine else math.inf)
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    hide_local_folders(spark)
    return spark


def _for_small_input(conf: SparkConf, input_bytes: float, is_submitted: bool) -> dict[str, str]:
    if input_bytes > _SMALL_BYTES:
        return {}
    if input_bytes > _TINY_BYTES or conf.get("spark.master") != "local[*]":
        return _SMALL_INPUT
    cores = min(joblib.cpu_count(), 4)
    # One task at a time has every core, and a second place is for the warm-up.
    if not is_submitted:
        conf.set("spark.master", f"local[{2 * cores}]")
    one_task = dict.fromkeys(("spark.default.parallelism", "spark.sql.shuffle.partitions"), "1")
    return _SMALL_INPUT | one_task | {"spark.task.cpus": str(cores)}


def local_cores(spark: SparkSession) -> int:
    """Those that a local session may use."""
    named = re.match(r"local\[(\d+)", str(spark.sparkContext.master))
    return min(
        int(named[1]) if named else spark.sparkContext.defaultParallelism, joblib.cpu_count()
    )


def is_local(context: SparkContext) -> bool:
    """Whether tasks run in the driver's JVM, and see its files."""
    return is_local_master(str(context.master))


@contextmanager
def unwrapping_errors() -> Iterator[None]:
    """Raises our own error, dug out of the stack traces that Spark wraps an executor's in."""
    try:
        yield
    except Exception as error:
        if found := _RAISED_ON_EXECUTOR.search(str(error)):
            raise TraitscopeError(found[1].strip()) from None
        raise


def warm_up_sql(spark: SparkSession, folder: Location) -> None:
    """The first query takes seconds whatever the data, and a job's first stages need no SQL."""

    def query() -> None:
        # The job may end first, and stop Spark.
        with contextlib.suppress(Exception):
            spark.range(1).selectExpr("id", "string(id) AS name").write.parquet(folder.spark_path)
            rows = spark.read.schema("id long, name string").parquet(folder.spark_glob)
            rows.groupBy("name").avg("id").join(rows, "name", "left").collect()

    threading.Thread(target=query, daemon=True).start()
