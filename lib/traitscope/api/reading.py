"""Any dump as a DataFrame of posts."""

import logging

from pyspark.sql import DataFrame, SparkSession

from traitscope.api.arguments import Overrides, PathLike, Paths, path_list, settings_of
from traitscope.api.sessions import with_this_python
from traitscope.api.workspace import working
from traitscope.sources.plan import plan_reading
from traitscope.store.schema import USER_KEY
from traitscope.workflows.ingest import note_conflicting_labels, read_planned

log = logging.getLogger(__name__)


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
    with working(settings_of(config, settings), with_this_python(spark)) as space:
        dump = read_planned(space, plan_reading(path_list(path), space.settings.input))
        note_conflicting_labels(space, dump)
    log.info("Kept %d of %d. Dropped: %s", dump.counts.kept, dump.counts.read, dump.counts.dropped)
    return dump.posts if dump.labels is None else dump.posts.join(dump.labels, USER_KEY, "left")
