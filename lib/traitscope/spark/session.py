"""Starts Spark, or joins the session of `spark-submit` or of the caller."""

import contextlib
import math
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
import psutil
from pyspark import SparkConf, SparkContext, SparkFiles
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from traitscope.errors import TraitscopeError
from traitscope.failures import TEMPORARY_FOLDER, is_full_disk, note_free_space
from traitscope.settings.run import SparkSettings
from traitscope.spark.cluster import check_executors, check_gpu_request, is_local_master
from traitscope.store.location import Location
from traitscope.store.privacy import make_private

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
# Or Java collects in full while it loads Spark, and lets its young generation fill the heap.
_JAVA_OPTIONS = "-XX:+UseParallelGC -XX:MetaspaceSize=256m -Xmn256m"
# Python does the heavy work, so Java's optimising compiler costs more than it saves up to here.
_MEDIUM_BYTES = 2**32
_QUICK_JAVA = (
    f"{_JAVA_OPTIONS} -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m "
    # It loads only Spark's own classes.
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
# On a small input, generating code and planning anew do too.
_SMALL_BYTES = 2**24
_SMALL_INPUT = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
}
# Below this, loading the libraries in a second Python worker is not worth it.
_TINY_BYTES = 2**19
_LOCAL_FOLDER = "Spark's local folder, SPARK_LOCAL_DIRS"
_COARSEST_FILE_TIME_SECONDS = 2
_RAISED_ON_EXECUTOR = re.compile(
    r"traitscope\.errors\.TraitscopeError: (.+?)(?:\n\n|\n\t|\Z)", re.S
)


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
                if not is_local(spark.sparkContext):
                    check_executors(spark.sparkContext, settings.executor_wait_seconds)
                elif will_query:
                    warm_up_sql(spark, Location.of(log_file.parent / "warm-up"))
            yield spark
        except KeyboardInterrupt:
            # Or tasks go on writing to the folders that are tidied next.
            if spark:
                spark.sparkContext.cancelAllJobs()
            raise
        except Exception as error:
            _note_free_space(error, settings, log_file)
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


def _note_free_space(error: Exception, settings: SparkSettings, log_file: Path) -> None:
    note_free_space(error, log_file.parent.parent, TEMPORARY_FOLDER)
    for number, folder in enumerate(_local_folders(settings.conf.get("spark.local.dir", "/tmp"))):
        role = f"{_LOCAL_FOLDER}, entry {number + 1}" if number else _LOCAL_FOLDER
        note_free_space(error, folder, role)


def _local_folders(configured: str) -> list[Path]:
    folders = os.environ.get("SPARK_LOCAL_DIRS") or configured
    return [Path(folder).absolute() for folder in folders.split(",") if folder]


def hide_local_folders(spark: SparkSession) -> None:
    """Spark leaves its shuffles open to all. On executors, the cluster's manager closes them."""
    context = spark.sparkContext
    in_use = Path(SparkFiles.getRootDirectory()).parent.parent
    # Spark does not tell its folder's name, so this takes the user's that are as new as it.
    started = context.startTime / 1000 - _COARSEST_FILE_TIME_SECONDS
    for root in {in_use, *_local_folders(context.getConf().get("spark.local.dir", ""))}:
        for folder in root.glob("blockmgr-*"):
            with contextlib.suppress(FileNotFoundError):
                found = folder.lstat()
                if found.st_uid == os.getuid() and found.st_mtime >= started:
                    make_private(Location.of(folder))


def callers_session() -> SparkSession | None:
    """Also one that another thread started, or that is a bare SparkContext so far."""
    if SparkContext._active_spark_context is None:
        return None
    return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def with_this_python(spark: SparkSession) -> SparkSession:
    """By default Spark runs tasks in the path's `python3`, which may lack traitscope."""
    if is_local(spark.sparkContext) and "PYSPARK_PYTHON" not in os.environ:
        spark.sparkContext.pythonExec = sys.executable
    return spark


def start_spark(
    settings: SparkSettings, log_file: Path, input_bytes: float = math.inf
) -> SparkSession:
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if is_submitted:
        SparkContext._ensure_initialized()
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
        is_quick = is_one_machine and input_bytes <= _MEDIUM_BYTES
        _launch_jvm(settings, _QUICK_JAVA if is_quick else _JAVA_OPTIONS, log_file)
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


def is_local(context: SparkContext) -> bool:
    """Whether tasks run in the driver's JVM, and see its files."""
    return is_local_master(str(context.master))


def _launch_jvm(settings: SparkSettings, java_options: str, log_file: Path) -> None:
    """Every later session of this process inherits these, so nothing of one input's is here."""
    require_java()
    properties = {
        "spark.master": settings.master,
        "spark.driver.memory": settings.driver_memory,
        "spark.driver.extraJavaOptions": java_options,
        **settings.conf,
    }
    conf = SparkConf(loadDefaults=False).setAll(list(properties.items()))
    # The JVM and its Python workers keep the standard error that it is launched with.
    terminal, earlier = os.dup(2), set(psutil.Process().children())
    try:
        with log_file.open("ab") as log:
            os.dup2(log.fileno(), 2)
            SparkContext._ensure_initialized(conf=conf)
    except KeyboardInterrupt:
        # A JVM that is still starting ignores Ctrl-C, and does not yet watch its parent.
        for launcher in set(psutil.Process().children()) - earlier:
            with contextlib.suppress(psutil.NoSuchProcess):
                for process in (launcher, *launcher.children(recursive=True)):
                    process.terminate()
        raise
    except PySparkRuntimeError as error:
        _note_free_space(error, settings, log_file)
        if is_full_disk(error):
            raise
        said = log_file.read_text(errors="replace").strip().splitlines()[:2]
        raise TraitscopeError("\n".join(["Java did not start.", *said, INSTALL_JAVA])) from None
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


@contextmanager
def unwrapping_errors() -> Iterator[None]:
    """Raises our own error, dug out of the stack traces that Spark wraps an executor's in."""
    try:
        yield
    except Exception as error:
        if found := _RAISED_ON_EXECUTOR.search(str(error)):
            raise TraitscopeError(found[1].strip()) from None
        raise


INSTALL_JAVA = (
    "Spark needs Java 17 or newer. Install it with one of:\n"
    "  sudo apt-get install openjdk-17-jre-headless\n"
    "  brew install openjdk@17\n"
    "  conda install -c conda-forge openjdk=17"
)


def require_java() -> None:
    """Use `JAVA_HOME`, else the Java of this Python environment, else the one on the path."""
    if os.environ.get("JAVA_HOME"):
        return
    if shutil.which("java", path=os.path.join(sys.prefix, "bin")):
        os.environ["JAVA_HOME"] = sys.prefix
    elif not shutil.which("java"):
        raise TraitscopeError(INSTALL_JAVA)


def warm_up_sql(spark: SparkSession, folder: Location) -> None:
    def query() -> None:
        # The job may end first, and stop Spark.
        with contextlib.suppress(Exception):
            spark.range(1).selectExpr("id", "string(id) AS name").write.parquet(folder.spark_path)
            rows = spark.read.schema("id long, name string").parquet(folder.spark_glob)
            rows.groupBy("name").avg("id").join(rows, "name", "left").collect()

    threading.Thread(target=query, daemon=True).start()
