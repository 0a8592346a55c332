"""A Spark session that is set up as the commands set up theirs, and the use of any other."""

import math
import os
import sys

from pyspark.sql import SparkSession

from traitscope.api.arguments import Overrides, PathLike, Paths, path_list, settings_of
from traitscope.api.scratch import new_folder
from traitscope.sources.plan import plan_reading
from traitscope.spark.session import callers_session, is_local, start_spark


def session(
    sized_for: Paths | None = None,
    *,
    config: PathLike | None = None,
    settings: Overrides | None = None,
) -> SparkSession:
    """The active session, or else a new one, by the `spark` settings.

    `sized_for` names the dump that it will read. A small one gets a session that starts and plans
    quickly, and would be slow on a large one.
    """
    if active := callers_session():
        return active
    chosen, size = settings_of(config, settings), math.inf
    if sized_for:
        size = plan_reading(path_list(sized_for), chosen.input).likely_size
    return start_spark(chosen.spark, new_folder() / "spark.log", size)


def with_this_python(spark: SparkSession) -> SparkSession:
    """By default Spark runs tasks in the path's `python3`, which may lack traitscope."""
    if is_local(spark.sparkContext) and "PYSPARK_PYTHON" not in os.environ:
        spark.sparkContext.pythonExec = sys.executable
    return spark
