"""Parquet tables in and out of Spark.

An object store is reached through Arrow alone, so that it takes one set of credentials and none
of Hadoop's connectors, which Spark does not ship. So is a local path that Hadoop cannot take.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type
from pyspark.sql.types import StructField, StructType, TimestampType

from traitscope.sources.tasks import Tasks
from traitscope.spark.tasks import TableFile, on_each, tasks_on
from traitscope.store.arrow_tables import parquet_files, write_parquet
from traitscope.store.checkpoints import once
from traitscope.store.location import Location
from traitscope.store.results import count_rows

Batches = Iterator[pa.RecordBatch]

_TIME_FORMAT = "spark.sql.parquet.outputTimestampType"
_DAY = 86_400
# SQL for a post's day, counted from 1970 in UTC whatever the session's time zone.
UTC_DAY = f"int(floor(unix_seconds(created_at) / {_DAY}))"
_ROWS_AT_ONCE = 10_000
_FILES_IN_A_TASK = 8


@dataclass(frozen=True)
class Table:
    """Parquet files, for Spark SQL or for tasks that read them themselves."""

    # None in a job that runs without Spark, whose tables have no `rows`.
    spark: SparkSession | None
    files: Sequence[Location]
    schema: pa.Schema
    # Differs when the content may, so that a checkpoint can depend on it.
    fingerprint: str = ""

    @classmethod
    def written(
        cls, rows: DataFrame, schema: pa.Schema, folder: Location, fingerprint: str = ""
    ) -> Self:
        """Those columns of the rows, written to a new folder."""
        files = write_table(rows.select(*map(column, schema.names)), folder)
        return cls(rows.sparkSession, files, schema, fingerprint)

    @classmethod
    def of(cls, rows: DataFrame, folder: Location) -> Self:
        """The same with all columns."""
        return cls(rows.sparkSession, write_table(rows, folder), _in_arrow(rows.schema))

    @property
    def tasks(self) -> Tasks:
        return tasks_on(self.spark)

    @cached_property
    def n_rows(self) -> int:
        return count_rows(self.files)

    def mapped(
        self, change: Callable[[pa.RecordBatch], pa.Table], schema: pa.Schema, folder: Location
    ) -> "Table":
        """What becomes of each batch, from file to file."""
        names = self.schema.names

        def write(file: TableFile) -> None:
            parts = (
                change(rows).select(schema.names).cast(schema) for _, rows in file.batches(names)
            )
            changed = pa.concat_tables([schema.empty_table(), *parts])
            write_parquet(folder / f"{file.number:06}.parquet", changed)

        on_each(self.tasks, self.files, write)
        return Table(self.spark, parquet_files(folder), schema)

    @cached_property
    def rows(self) -> DataFrame:
        """Made on first use, since Spark SQL is slow to start."""
        assert self.spark
        return read_table(self.spark, self.files, self.schema)


def read_table(
    spark: SparkSession, files: Sequence[Location], schema: StructType | pa.Schema
) -> DataFrame:
    """Those columns of the files."""
    fields = (from_arrow_schema(schema) if isinstance(schema, pa.Schema) else schema).fields
    own = StructType([StructField(field.name, field.dataType) for field in fields])
    if not files:
        return spark.range(0).select(*(F.lit(None).cast(f.dataType).alias(f.name) for f in own))
    if not files[0].suits_hadoop:
        return _read_with_arrow(spark, list(files), own)
    # Spark lists more than a few paths in a job of their own, so a whole folder goes by its name.
    is_whole_folder = parquet_files(files[0].parent) == list(files)
    paths = [place.spark_glob for place in ([files[0].parent] if is_whole_folder else files)]
    return spark.read.schema(own).option("pathGlobFilter", "*.parquet").parquet(*paths)


def write_table(rows: DataFrame, folder: Location) -> list[Location]:
    """Write a new folder, and return its files."""
    if folder.suits_hadoop:
        with _times_in_utc(rows.sparkSession):
            rows.write.parquet(folder.spark_path)
        return parquet_files(folder)

    def write(batches: Batches) -> Batches:
        task = TaskContext.get()
        if task and (first := next(batches, None)) is not None:
            sink = pa.BufferOutputStream()
            with pq.ParquetWriter(sink, first.schema) as writer:
                for batch in chain([first], batches):
                    writer.write_batch(batch)
            # An object appears whole or not at all, and a retried task replaces its own.
            (folder / f"part-{task.partitionId():05}.parquet").write_bytes(sink.getvalue())
        return iter(())

    rows.mapInArrow(write, "nothing int").collect()
    return parquet_files(folder)


@contextmanager
def _times_in_utc(spark: SparkSession) -> Iterator[None]:
    """By default Spark writes times without a zone, unlike the files that Arrow writes."""
    usual = spark.conf.get(_TIME_FORMAT)
    spark.conf.set(_TIME_FORMAT, "TIMESTAMP_MICROS")
    try:
        yield
    finally:
        spark.conf.set(_TIME_FORMAT, str(usual))


def write_once(checkpoint: Location, rows: Callable[[], DataFrame]) -> list[Location]:
    """The same, unless an earlier run has written them."""
    once(checkpoint, lambda folder: len(write_table(rows(), folder / "rows")))
    return parquet_files(checkpoint / "rows")


def _read_with_arrow(spark: SparkSession, files: list[Location], schema: StructType) -> DataFrame:
    names = schema.fieldNames()

    def read(batches: Batches) -> Batches:
        for file in (files[number] for batch in batches for number in batch["id"].to_pylist()):
            with file.open() as source:
                for batch in pq.ParquetFile(source).iter_batches(_ROWS_AT_ONCE, columns=names):
                    yield batch.select(names)

    tasks = max(spark.sparkContext.defaultParallelism, len(files) // _FILES_IN_A_TASK)
    # Spark would take the size of a `range` for the table's, and so broadcast any table in a join.
    # That of an RDD it does not know, until it has measured it in a shuffle.
    numbers = spark.sparkContext.parallelize(zip(range(len(files))), min(tasks, len(files)))
    return spark.createDataFrame(numbers, "id long").mapInArrow(read, schema)


def _in_arrow(schema: StructType) -> pa.Schema:
    """Spark's versions differ in how they are told a time's zone."""
    utc = pa.timestamp("us", tz="UTC")
    return pa.schema(
        (f.name, utc if f.dataType == TimestampType() else to_arrow_type(f.dataType))
        for f in schema.fields
    )


def quoted(name: str) -> str:
    """For wherever Spark parses a name, since a user's may hold a dot or any other sign."""
    return "`{}`".format(name.replace("`", "``"))


def column(name: str) -> Column:
    return F.col(quoted(name))
