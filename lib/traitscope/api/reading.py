"""A Spark session that is set up as the commands set up theirs, and any dump as a DataFrame."""

import logging
import math

from pyspark.sql import DataFrame, SparkSession

from traitscope.api.workspace import new_folder, working
from traitscope.pipeline.reading import note_conflicting_labels, read_dump
from traitscope.settings.loading import Overrides, PathLike, Paths, path_list, settings_of
from traitscope.sources.plan import plan_reading
from traitscope.spark.session import callers_session, start_spark, with_this_python
from traitscope.store.schema import USER_KEY

log = logging.getLogger(__name__)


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


def read(
    spark: SparkSession,
    path: Paths,
    *,
    config: PathLike | None = None,
    settings: Overrides | None = None,
) -> DataFrame:
    """The posts that `traitscope ingest` would keep, with their author's labels if there are any.

    `path` is a file, folder or glob, or a list of them. The dump is read at once, into a temporary
    table that lasts until Python exits.
    """
    with working(settings_of(config, settings), with_this_python(spark), keeps_work=True) as space:
        dump = read_dump(space, plan_reading(path_list(path), space.settings.input))
        note_conflicting_labels(space, dump)
    counts, posts = dump.audit.counts, dump.posts.rows
    log.info("Kept %d of %d. Dropped: %s", counts.kept, counts.read, counts.dropped)
    return posts if dump.labels is None else posts.join(dump.labels, USER_KEY, "left")
