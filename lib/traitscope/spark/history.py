"""What an incremental run changes in the tables of the runs before it."""

from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from traitscope.spark.claims import KEPT, is_new
from traitscope.spark.samples import hashed_texts, lowest_hashes
from traitscope.spark.tables import FILE, materialise, quoted, read_table, write_table
from traitscope.store.location import Location
from traitscope.store.output import Output
from traitscope.store.schema import POST_KEY, POSTS, USER_KEY

SAMPLES = pa.schema((name, pa.string()) for name in (*USER_KEY, "hash", "text"))
# What every posts table has, whichever models ran.
PLACED_POSTS = pa.schema((name, pa.string()) for name in (*POST_KEY, "user_id", "source"))

_COPY = [*POST_KEY, "source"]
_TEXT = [*USER_KEY, "hash"]
# A user's stored sample is this many times what DEN reads, so that deletions seldom empty it.
_RESERVE = 2


class StoredTable:
    """A table of the last run. Its files never change: those that lose a row are replaced."""

    def __init__(
        self, spark: SparkSession, output: Output, name: str, files: list[Location]
    ) -> None:
        self._spark, self._output, self._name, self._files = spark, output, name, files

    def rows(self, schema: pa.Schema | StructType) -> DataFrame:
        """Those columns, and `FILE`. One that is newer than the table is null."""
        fields = (from_arrow_schema(schema) if isinstance(schema, pa.Schema) else schema).fields
        stored = StructType([field for field in fields if self._has(field.name)])
        rows = read_table(self._spark, self._files, stored, naming_files=True)
        nulls = {f.name: F.lit(None).cast(f.dataType) for f in fields if not self._has(f.name)}
        return rows.withColumns(nulls) if nulls else rows

    def _has(self, column: str) -> bool:
        return not self._files or column in self._columns

    @cached_property
    def _columns(self) -> list[str]:
        """All files have the same, since a new column replaces them all."""
        with self._files[0].open() as source:
            return list(pq.read_schema(source).names)

    def replace(self, gone: DataFrame, key: list[str], added: DataFrame) -> DataFrame:
        """Without the rows whose `key` is in `gone`, and with `added`."""
        rows = self.rows(added.schema)
        gone = gone.select(*key)
        return self.revise(
            rows.join(gone, key, "left_semi"), rows.join(gone, key, "left_anti"), added
        )

    def revise(self, gone: DataFrame, staying: DataFrame, added: DataFrame) -> DataFrame:
        """Stage the new table and return it. `gone` and `staying` part the stored rows."""
        stale = {file.name for file in self._files}
        if stale and all(map(self._has, added.columns)):
            stale = {name for (name,) in gone.select(FILE).distinct().collect()}
        if stale:
            added = (
                staying.where(F.col(FILE).isin(stale))
                .select(*map(quoted, added.columns))
                .unionByName(added)
            )
        kept = [file for file in self._files if file.name not in stale]
        written = write_table(added, self._output.work / self._name)
        # Spark writes a file even for no rows, which is of use only to a table without others.
        written = [file for file in written if not kept or _has_rows(file)]
        self._output.keep(kept)
        self._output.add_table(self._name, written)
        return read_table(self._spark, [*kept, *written], added.schema)


class Changes:
    """From the judged claims and the stored posts: what goes, what comes, and whom it touches."""

    def __init__(self, claims: DataFrame, posts: DataFrame, work: Location) -> None:
        self._work = work
        self._kept = claims.where(F.col("fate") == KEPT)
        earlier = self._kept.where(~is_new())
        self.gone = materialise(posts.join(earlier, _COPY, "left_anti"), work / "gone")
        # A copy comes back when the dump whose copy had beaten it no longer holds the post.
        self._returning = materialise(earlier.join(posts, _COPY, "left_anti"), work / "returning")
        self._coming = self._kept.where(is_new()).unionByName(self._returning)

    @cached_property
    def users(self) -> DataFrame:
        touched = self.gone.select(*USER_KEY).union(self._coming.select(*USER_KEY))
        return materialise(touched.distinct(), self._work / "touched")

    def touch(self, others: DataFrame) -> None:
        """Have these users scored again too."""
        self.users = self.users.union(others.select(*USER_KEY)).distinct()

    def sources_to_read(self, held: DataFrame | None, max_posts: int) -> set[str]:
        """The earlier dumps with posts that are needed again, given the texts that are `held`."""
        wanted = self._returning.select("source")
        if held is not None:
            lacking = lowest_hashes(self._readable, max_posts).join(held, _TEXT, "left_anti")
            wanted = wanted.union(lacking.select("source"))
        return {source for (source,) in wanted.distinct().collect()}

    def added(self, arrivals: DataFrame) -> DataFrame:
        """With `POSTS` and `source`."""
        coming = arrivals.where(F.col("text").isNotNull()).join(self._coming, _COPY, "left_semi")
        return coming.select(*POSTS.names, "source")

    def samples(self, held: DataFrame, max_posts: int) -> DataFrame:
        """The touched users' texts to store: of posts that still count, with the lowest hashes."""
        live = held.join(self._readable, _TEXT, "left_semi")
        return lowest_hashes(live, _RESERVE * max_posts).dropDuplicates(_TEXT).select(SAMPLES.names)

    @property
    def _readable(self) -> DataFrame:
        own = self._kept.where(F.col("hash").isNotNull()).join(self.users, USER_KEY, "left_semi")
        return own.select(*_TEXT, "source")


def held_texts(samples: DataFrame, arrivals: DataFrame) -> DataFrame:
    return samples.select(SAMPLES.names).unionByName(hashed_texts(arrivals))


def _has_rows(file: Location) -> bool:
    with file.open() as source:
        return bool(pq.read_metadata(source).num_rows)
