"""Parquet tables in and out of Spark.

An object store is reached through Arrow alone, so that it takes one set of credentials and none
of Hadoop's connectors, which Spark does not ship. So is a local path that Hadoop cannot take.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from weakref import WeakKeyDictionary

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StringType, StructField, StructType

from traitscope.store.checkpoints import once
from traitscope.store.location import Location

Batches = Iterator[pa.RecordBatch]

FILE = "_file"
_TIME_FORMAT = "spark.sql.parquet.outputTimestampType"
_ROWS_AT_ONCE = 10_000
_FILES_IN_A_TASK = 8
_files_read: WeakKeyDictionary[DataFrame, list[Location]] = WeakKeyDictionary()


def parquet_files(folder: Location) -> list[Location]:
    return [file for file in folder.children() if file.name.endswith(".parquet")]


def read_table(
    spark: SparkSession,
    files: Sequence[Location],
    schema: StructType | pa.Schema,
    *,
    naming_files: bool = False,
) -> DataFrame:
    """Those columns of the files and, if asked, in the column `FILE` the name of each row's."""
    rows = _read_table(spark, files, schema, naming_files)
    if not naming_files:
        _files_read[rows] = list(files)
    return rows


def files_of(rows: DataFrame, folder: Location) -> list[Location]:
    """The files that the rows come straight from. Any other rows are written to `folder`, once."""
    if rows not in _files_read or not all(file.exists() for file in _files_read[rows][:1]):
        _files_read[rows] = write_table(rows, folder)
    return _files_read[rows]


def _read_table(
    spark: SparkSession,
    files: Sequence[Location],
    schema: StructType | pa.Schema,
    naming_files: bool,
) -> DataFrame:
    fields = (from_arrow_schema(schema) if isinstance(schema, pa.Schema) else schema).fields
    own = StructType([StructField(field.name, field.dataType) for field in fields])
    whole = StructType([*own.fields, *[StructField(FILE, StringType())] * naming_files])
    if not files:
        return spark.range(0).select(*(F.lit(None).cast(f.dataType).alias(f.name) for f in whole))
    if not files[0].suits_hadoop:
        return _read_with_arrow(spark, list(files), own.fieldNames(), whole)
    # Spark lists more than a few paths in a job of their own, so a whole folder goes by its name.
    is_whole_folder = parquet_files(files[0].parent) == list(files)
    paths = [place.spark_glob for place in ([files[0].parent] if is_whole_folder else files)]
    rows = spark.read.schema(own).option("pathGlobFilter", "*.parquet").parquet(*paths)
    return rows.withColumn(FILE, F.col("_metadata.file_name")) if naming_files else rows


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


def materialise(rows: DataFrame, folder: Location) -> DataFrame:
    """Write the rows and read them back, so that nothing before them is computed twice."""
    return read_table(rows.sparkSession, write_table(rows, folder), rows.schema)


def _read_with_arrow(
    spark: SparkSession, files: list[Location], names: list[str], schema: StructType
) -> DataFrame:
    given = schema.fieldNames()

    def read(batches: Batches) -> Batches:
        for file in (files[number] for batch in batches for number in batch["id"].to_pylist()):
            with file.open() as source:
                for batch in pq.ParquetFile(source).iter_batches(_ROWS_AT_ONCE, columns=names):
                    columns = [*(batch[name] for name in names), pa.repeat(file.name, len(batch))]
                    yield pa.record_batch(columns[: len(given)], given)

    tasks = max(spark.sparkContext.defaultParallelism, len(files) // _FILES_IN_A_TASK)
    return spark.range(len(files), numPartitions=min(tasks, len(files))).mapInArrow(read, schema)


def quoted(name: str) -> str:
    """For SQL, and wherever Spark parses a name."""
    return "`{}`".format(name.replace("`", "``"))


def column(name: str) -> Column:
    return F.col(quoted(name))
