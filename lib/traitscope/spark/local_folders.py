"""The folders in which Spark keeps its shuffles: who may read them, and whether they are full."""

import contextlib
import os
from pathlib import Path

from pyspark import SparkFiles
from pyspark.sql import SparkSession

from traitscope.failures import TEMPORARY_FOLDER, note_free_space
from traitscope.settings.run import SparkSettings
from traitscope.store.location import Location
from traitscope.store.privacy import make_private

_LOCAL_FOLDER = "Spark's local folder, SPARK_LOCAL_DIRS"
_COARSEST_FILE_TIME_SECONDS = 2


def note_local_space(error: Exception, settings: SparkSettings, log_file: Path) -> None:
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
