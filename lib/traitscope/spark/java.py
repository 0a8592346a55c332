"""Finds Java, and launches the JVM that Spark runs in.

Two names of PySpark's are private, and only this file uses them. Its public way to start hands a
session's settings to the JVM, from which every later session of the process would inherit them;
and it cannot tell whether a caller has a bare SparkContext, which must not be stopped.
"""

import contextlib
import os
import shutil
import sys
from pathlib import Path

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError

from traitscope.errors import TraitscopeError
from traitscope.failures import is_full_disk
from traitscope.settings.run import SparkSettings
from traitscope.spark.local_folders import note_local_space

INSTALL_JAVA = (
    "Spark needs Java 17 or newer. Install it with one of:\n"
    "  sudo apt-get install openjdk-17-jre-headless\n"
    "  brew install openjdk@17\n"
    "  conda install -c conda-forge openjdk=17"
)
# Or Java collects in full while it loads Spark, and lets its young generation fill the heap.
_JAVA_OPTIONS = "-XX:+UseParallelGC -XX:MetaspaceSize=256m -Xmn256m"
# Python does the heavy work, so Java's optimising compiler costs more than it saves up to here.
_MEDIUM_BYTES = 2**32
_QUICK_JAVA = (
    f"{_JAVA_OPTIONS} -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m "
    # It loads only Spark's own classes, and verifying those takes over a second. A Java without
    # this option ignores it, and `spark.driver.extraJavaOptions` replaces all of these.
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions "
    "-XX:-BytecodeVerificationRemote"
)


def has_spark_context() -> bool:
    return SparkContext._active_spark_context is not None


def join_jvm() -> None:
    """That of `spark-submit`, after which `SparkConf` has what it was given."""
    SparkContext._ensure_initialized()


def launch_jvm(settings: SparkSettings, log_file: Path, input_bytes: float) -> None:
    """Every later session of this process inherits these, so nothing of one input's is here."""
    require_java()
    properties = {
        "spark.master": settings.master,
        "spark.driver.memory": settings.driver_memory,
        "spark.driver.extraJavaOptions": _QUICK_JAVA
        if input_bytes <= _MEDIUM_BYTES
        else _JAVA_OPTIONS,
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
        note_local_space(error, settings, log_file)
        if is_full_disk(error):
            raise
        said = log_file.read_text(errors="replace").strip().splitlines()[:2]
        raise TraitscopeError("\n".join(["Java did not start.", *said, INSTALL_JAVA])) from None
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


def require_java() -> None:
    """Use `JAVA_HOME`, else the Java of this Python environment, else the one on the path."""
    if os.environ.get("JAVA_HOME"):
        return
    if shutil.which("java", path=os.path.join(sys.prefix, "bin")):
        os.environ["JAVA_HOME"] = sys.prefix
    elif not shutil.which("java"):
        raise TraitscopeError(INSTALL_JAVA)
