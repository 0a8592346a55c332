"""Reads dumps into the posts table.

Tasks parse the files and stage their posts in the work folder. Spark then shuffles the keys alone
to find duplicates and deletions, and a second round of tasks cleans and writes what is left. So one
compressed stream holds up only its own parsing, and no text passes through the JVM.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from traitscope.errors import TraitscopeError
from traitscope.schema import POSTS, Counts
from traitscope.sources.audit import commonest_damage, damaged_lines, describe
from traitscope.sources.corpora import KaggleMbti
from traitscope.sources.csv_rows import CutInsideRow
from traitscope.sources.finishing import Finishing
from traitscope.sources.plan import Plan
from traitscope.sources.staging import KEYS, LABELS, LISTED_DAMAGE, Piece, Staging, Tally
from traitscope.spark.dedup import verdicts
from traitscope.spark.labels import labels_by_user
from traitscope.storage import Location

_TASKS_PER_CORE = 4
_FEWEST_POSTS_PER_FILE = 50


@dataclass(frozen=True)
class Dump:
    """`posts` has `schema.POSTS`; `labels` has the user's key and a double for each label."""

    posts: DataFrame
    labels: DataFrame | None
    # Each label as it was found, before a user's are compared: see `staging.LABELS`.
    label_claims: DataFrame | None
    counts: Counts
    inputs: list[dict[str, Any]]
    damaged: list[dict[str, Any]]


def ingest(
    spark: SparkSession, plan: Plan, work: Location, posts_at: Location | None = None
) -> Dump:
    """The DataFrames read from `work` and `posts_at`, which every executor must reach."""
    posts_at = posts_at or work / "posts"
    staging = Staging(work / "staged", plan.filters, plan.pseudonyms)
    tallies = _stage(spark, plan, staging)
    by_source = [(source, tallies[index]) for index, source in enumerate(plan.sources)]
    damaged = [entry for each in by_source for entry in damaged_lines(*each, plan.settings)]
    every_tally = [tally for _, of_source in by_source for tally in of_source]

    dropped = _finish(spark, plan, staging, tallies, posts_at)
    for tally in every_tally:
        dropped += tally.dropped
    kept = dropped.pop("kept", 0)
    counts = Counts(kept + dropped.total(), kept, dict(sorted(dropped.items())))
    if not kept:
        raise TraitscopeError(_why_nothing_is_kept(counts, damaged))
    for table in ("posts", "keys"):
        (staging.folder / table).delete()

    posts, labels, claims = _read(spark, POSTS, posts_at), None, None
    if any(tally.has_labels for tally in every_tally):
        claims = _read(spark, LABELS, staging.folder / "labels")
        labels = labels_by_user(claims, plan.label_names, posts)
    inputs = [describe(*each) for each in by_source]
    return Dump(posts, labels, claims, counts, inputs, damaged[:LISTED_DAMAGE])


def _stage(spark: SparkSession, plan: Plan, staging: Staging) -> dict[int, list[Tally]]:
    """The tallies of each source's pieces, in order."""
    pieces = [
        Piece(source, index, number, span)
        for index, source in enumerate(plan.sources)
        for number, span in enumerate(
            [None] if isinstance(source.format, KaggleMbti) else source.container.spans()
        )
    ]
    tallies = _run_pieces(spark, staging, pieces)
    miscut = [
        Piece(plan.sources[index], index, 0, None)
        for index, of_source in tallies.items()
        if any(isinstance(tally.refusal, CutInsideRow) for tally in of_source)
    ]
    for piece in miscut:
        staging.discard(piece.index)
    return tallies | (_run_pieces(spark, staging, miscut) if miscut else {})


def _run_pieces(
    spark: SparkSession, staging: Staging, pieces: list[Piece]
) -> dict[int, list[Tally]]:
    context = spark.sparkContext
    # Small files share a task, and each large piece has its own.
    large = sum(piece.source.file.size > 2**24 for piece in pieces)
    tasks = min(len(pieces), max(large, _TASKS_PER_CORE * context.defaultParallelism))
    tallies: dict[int, list[Tally]] = {}
    results = context.parallelize(pieces, tasks).map(staging.stage).collect()
    for piece, tally in zip(pieces, results, strict=True):
        tallies.setdefault(piece.index, []).append(tally)
    return tallies


def _finish(
    spark: SparkSession,
    plan: Plan,
    staging: Staging,
    tallies: dict[int, list[Tally]],
    target: Location,
) -> Counter[str]:
    chunks = {
        (index, number, chunk): posts
        for index, of_source in tallies.items()
        for number, tally in enumerate(of_source)
        for chunk, posts in enumerate(tally.chunks)
        if posts
    }
    if not chunks:
        return Counter()
    context = spark.sparkContext
    share = math.ceil(sum(chunks.values()) / (_TASKS_PER_CORE * context.defaultParallelism))
    finishing = Finishing(
        staging,
        [source.format for source in plan.sources],
        frozenset(user for each in tallies.values() for t in each for user in t.closed_accounts),
        target,
        max(share, _FEWEST_POSTS_PER_FILE),
    )
    found = verdicts(_read(spark, KEYS, staging.folder / "keys")).rdd
    places = {chunk: place for place, chunk in enumerate(chunks)}
    work = found.map(lambda row: (tuple(row[:3]), [tuple(each) for each in row.verdicts]))
    work = work.union(context.parallelize([(chunk, []) for chunk in chunks], 1))
    tasks = min(len(chunks), 1000 * context.defaultParallelism)
    merged = work.reduceByKey(lambda a, b: a + b, tasks, places.__getitem__)
    return sum(merged.map(lambda job: finishing.finish(*job)).collect(), Counter())


def _read(spark: SparkSession, schema: pa.Schema, folder: Location) -> DataFrame:
    reader = spark.read.schema(from_arrow_schema(schema)).option("recursiveFileLookup", True)
    return reader.parquet(folder.spark_glob)


def _why_nothing_is_kept(counts: Counts, damaged: list[dict[str, Any]]) -> str:
    if not counts.read:
        return "The input holds no posts."
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in counts.dropped.items())
    message = f"No post is left of the {counts.read:,} records read. Dropped: {reasons}."
    return f"{message}\n{commonest_damage(damaged)}" if damaged else message
