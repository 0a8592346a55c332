"""Runs the steps of `scoring.py` on Spark: from file to file, or lazily on a DataFrame."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Broadcast, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from traitscope.pipeline.scoring import ALL_TIME, PERIOD, USERS, Scoring
from traitscope.pipeline.states import STATE, States
from traitscope.scorers.base import Scorer
from traitscope.sources.tasks import Shared, Step
from traitscope.spark.connect import Uploaded, is_connect
from traitscope.spark.devices import ANY_PROCESSOR, Hardware
from traitscope.spark.tables import Batches, Table, column
from traitscope.spark.tasks import TableFile, bytes_of, on_files
from traitscope.store.arrow_tables import (
    WORKING_CODEC,
    parquet_files,
    read_arrow,
    with_columns,
    write_parquet,
)
from traitscope.store.checkpoints import once
from traitscope.store.location import Location
from traitscope.store.progress import UNWATCHED, Meter, Progress
from traitscope.store.schema import POST_KEY, USER_KEY

# One task merges the states of about this much of the posts' Parquet.
_BYTES_PER_BUCKET = 2**25
# About a minute of an encoder on a processor, so that a lost task costs little.
_TEXTS_IN_A_TASK = 20_000
_MOST_CORES = 10_000


@dataclass(frozen=True)
class Measured:
    posts: Table
    # With each post's key, what `Scoring.count_schema` has.
    counts: Table
    states: Table
    n_texts: int
    # For the scorers that asked for them, by name.
    corpus_sums: dict[str, list[int]]


def measure(
    scoring: Scoring,
    posts: Table,
    folder: Location,
    *,
    keep_text: bool,
    keep_counts: bool = False,
    earlier: Table | None = None,
    handed_on: Sequence[Location] = (),
    calibrating: Sequence[str] = (),
    progress: Progress = UNWATCHED,
) -> Measured:
    """Score the posts, and merge their authors' states. No text passes through the JVM.

    `earlier` are the authors' other posts, which have their scores. `handed_on` are the
    `Fitted.columns`. The results stay in `folder`, and serve again if they are there.
    """
    tasks, spark = posts.tasks, posts.spark
    kept = [field for field in posts.schema if keep_text or field.name != "text"]
    schemas = {
        "posts": pa.schema([*kept, *scoring.post_schema]),
        "counts": pa.schema([*map(posts.schema.field, POST_KEY), *scoring.count_schema]),
        "states": pa.schema([*scoring.key_schema, *STATE]),
    }
    written = ["posts", *["counts"] * (keep_counts and bool(scoring.count_schema))]
    columns = {"new": posts.schema.names, "earlier": earlier.schema.names if earlier else []}

    work = [posts.files, earlier.files if earlier else []]

    def run(shared: Shared[Scoring], meter: Meter) -> list[Any]:
        buckets = tasks.buckets_for(bytes_of(*work), _BYTES_PER_BUCKET)

        def score(file: TableFile) -> Iterator[tuple[int, States]]:
            for name, batch in file.batches(columns["new"]):
                for cached in handed_on:
                    batch = with_columns(batch, read_arrow(cached / name))
                scored = shared.value.score_posts(batch)
                for table in written:
                    rows = pa.table(scored).select(schemas[table].names)
                    write_parquet(folder / table / f"{name}.parquet", rows)
                yield from shared.value.states_of(scored).by_bucket(buckets)
                meter.add(len(batch), name)

        def recall(file: TableFile) -> Iterator[tuple[int, States]]:
            for _, batch in file.batches(columns["earlier"]):
                yield from shared.value.states_of(batch).by_bucket(buckets)

        def merge(bucket: int, parts: Iterable[States]) -> Iterator[Any]:
            file = folder / "states" / f"{bucket:06}.parquet"
            return _merge(shared.value, parts, file, calibrating)

        hardware = hardware_of(scorer for scorer in scoring.scorers if scorer.post_schema)
        reading = list(zip(work, (score, recall), strict=True))
        return on_files(tasks, reading, iter, Step(buckets, merge), hardware=hardware)

    with (
        tasks.sharing(scoring, _ByValue(scoring)) as shared,
        progress.of(posts.n_rows, "posts") as meter,
    ):
        of_buckets = once(folder, lambda _: run(shared, meter))
    tables = {
        name: Table(spark, parquet_files(folder / name), schema, folder.name)
        for name, schema in schemas.items()
    }
    corpus_sums = {
        name: [sum(each) for each in zip(*(sums[name] for _, sums in of_buckets), strict=True)]
        for name in calibrating
    }
    return Measured(**tables, n_texts=sum(n for n, _ in of_buckets), corpus_sums=corpus_sums)


def _merge(
    scoring: Scoring,
    parts: Iterable[States],
    file: Location,
    calibrating: Sequence[str],
) -> Iterator[tuple[int, dict[str, list[int]]]]:
    merged = scoring.merge(parts)
    table = merged.to_arrow()
    write_parquet(file, table, WORKING_CODEC)
    corpus_sums = {}
    if wanted := [scorer for scorer in scoring.scorers if scorer.name in calibrating]:
        users = overall(table) if scoring.window else table
        inputs = scoring.inputs(users.drop_columns(USER_KEY).to_pandas(), wanted)
        corpus_sums = {scorer.name: scorer.corpus_sums(own) for scorer, own in inputs}
    yield len(merged.texts.values), corpus_sums


def scored_rows(scoring: Scoring, posts: DataFrame) -> DataFrame:
    """The same rows, with `Scoring.post_schema`. Nothing runs until they are used."""
    shared = share(posts.sparkSession, scoring)
    schema = StructType([*posts.schema, *from_arrow_schema(scoring.post_schema)])
    names = schema.fieldNames()

    def score(batches: Batches) -> Batches:
        for scored in map(shared.value.score_posts, batches):
            yield pa.record_batch([scored[name] for name in names], names)

    hardware = hardware_of(scoring.scorers)
    return hardware.stage_with_gpus(hardware.few_at_once(posts).mapInArrow(score, schema))


def state_rows(scoring: Scoring, posts: DataFrame) -> DataFrame:
    """Each user's merged state, without periods. Nothing runs until they are used."""
    spark = posts.sparkSession
    shared = share(spark, scoring)
    schema = from_arrow_schema(pa.schema([*scoring.key_schema, *STATE]))

    def reduce(batches: Batches) -> Batches:
        for batch in batches:
            states = shared.value.states_of(shared.value.score_posts(batch))
            yield from states.to_arrow().to_batches()

    def merge(batches: Batches) -> Batches:
        """Each batch's last user is held back, since their rows may go on in the next."""
        held: list[States] = []
        for batch in filter(len, batches):
            states = shared.value.merge([*held, States.from_arrow(batch, shared.value.n_sums)])
            rows = np.arange(len(states))
            held = [states.take(rows[-1:])]
            yield from states.take(rows[:-1]).to_arrow().to_batches()
        for states in held:
            yield from states.to_arrow().to_batches()

    hardware = hardware_of(scorer for scorer in scoring.scorers if scorer.post_schema)
    parts = hardware.stage_with_gpus(hardware.few_at_once(posts).mapInArrow(reduce, schema))
    # Without a number, Spark would merge small partitions, whatever their texts cost to score.
    by_user = parts.repartition(_cores(spark), *USER_KEY)
    return by_user.sortWithinPartitions(*USER_KEY).mapInArrow(merge, schema)


def balanced(states: Table, n_texts: int) -> DataFrame:
    """In tasks of a like cost for an encoder, which the states' bytes say little of."""
    tasks = states.tasks.buckets_for(n_texts, _TEXTS_IN_A_TASK)
    # An encoder reads a text once for a group of rows, so a user's periods must lie side by side.
    return states.rows.repartition(tasks, *USER_KEY).sortWithinPartitions(*USER_KEY)


def user_rows(
    scoring: Scoring, states: DataFrame, table: str = USERS, meter: Meter | None = None
) -> DataFrame:
    """Each state's key, and `Scoring.schema_of` the table, from an iterator pandas UDF."""
    shared = share(states.sparkSession, scoring)
    scorers = scoring.scorers_of(table)

    def finish(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            yield shared.value.finish(batch, table)
            if meter:
                meter.add(len(batch))

    udf = F.pandas_udf(finish, from_arrow_schema(scoring.schema_of(table)))  # type: ignore[call-overload]
    reads_texts = any(scorer.sample_size for scorer in scorers)
    given = F.struct(*(name for name in STATE.names if reads_texts or name != "texts"))
    key = scoring.key_schema.names
    hardware = hardware_of(scorer for scorer in scorers if scorer.sample_size)
    states = hardware.few_at_once(states)
    # Or the optimiser may copy the call into each column that is taken from its result.
    rows = states.select(*key, udf.asNondeterministic()(given).alias("finished"))
    return hardware.stage_with_gpus(rows.select(*key, "finished.*"))


def as_table(scoring: Scoring, rows: DataFrame, table: str = USERS) -> DataFrame:
    """Rows of `user_rows` without their diagnostics, and with the versions that scored them."""
    diagnostics = scoring.diagnostics_of(table)
    versions = [F.lit(value).alias(name) for name, value in scoring.versions_of(table).items()]
    return rows.select(
        *(column(name) for name in rows.columns if name not in diagnostics), *versions
    )


def user_table(
    scoring: Scoring, states: Table, table: str, folder: Location, meter: Meter
) -> Table:
    """What `user_rows` gives, from file to file, without the periods that no table has."""
    key, schema = scoring.key_schema.names, scoring.schema_of(table)
    is_overall_only = scoring.window and not scoring.period_table_of(table)
    reads_texts = any(scorer.sample_size for scorer in scoring.scorers_of(table))
    given = pa.schema(field for field in states.schema if reads_texts or field.name != "texts")

    def finish(batch: pa.RecordBatch) -> pa.Table:
        rows = overall(batch) if is_overall_only else pa.table(batch)
        if not len(rows):
            return shared.value.row_schema(table).empty_table()
        finished = shared.value.finish(rows.drop_columns(key).to_pandas(), table)
        own = [pa.array(finished[name], from_pandas=True) for name in schema.names]
        meter.add(len(batch))
        return pa.table([*rows.select(key).columns, *own], [*key, *schema.names])

    with states.tasks.sharing(scoring, _ByValue(scoring)) as shared:
        return replace(states, schema=given).mapped(finish, scoring.row_schema(table), folder)


def overall(rows: pa.RecordBatch | pa.Table) -> pa.Table:
    """Of states or users by period, those of all time."""
    return pa.table(rows).filter(pc.field(PERIOD) == ALL_TIME)


def share(spark: SparkSession, scoring: Scoring) -> Broadcast[Scoring] | Uploaded:
    if is_connect(spark):
        return Uploaded.of(spark, _ByValue(scoring))
    return spark.sparkContext.broadcast(_ByValue(scoring))  # type: ignore[arg-type]


def _cores(spark: SparkSession) -> int:
    """Spark Connect does not tell, but makes a range in as many partitions."""
    if is_connect(spark):
        return spark.range(_MOST_CORES).select(F.spark_partition_id()).distinct().count()
    return spark.sparkContext.defaultParallelism


@dataclass(frozen=True)
class _ByValue:
    """Unpickles as the scoring, with the code of scorers that the executors cannot import."""

    scoring: Scoring

    def __reduce__(self) -> tuple[Any, ...]:
        classes = (base for scorer in self.scoring.scorers for base in type(scorer).__mro__)
        names = {each.__module__ for each in classes if issubclass(each, Scorer)}
        own = [sys.modules[name] for name in names if not name.startswith("traitscope.")]
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.loads, (cloudpickle.dumps(self.scoring),)
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)


def hardware_of(scorers: Iterable[Scorer]) -> Hardware:
    own = (scorer.encoder.hardware for scorer in scorers if scorer.encoder)
    return next(own, ANY_PROCESSOR)
