"""Reads dumps into the posts table.

Tasks parse the files and stage their posts in the work folder. Spark then shuffles the keys alone
to find duplicates and deletions, and a second round of tasks cleans and writes what is left. So one
compressed stream holds up only its own parsing, and no text passes through the JVM.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import psutil
from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession

from traitscope.errors import TraitscopeError
from traitscope.sources.audit import commonest_damage, damaged_lines, describe
from traitscope.sources.cleaning import Finishing
from traitscope.sources.csv_rows import CutInsideRow
from traitscope.sources.duplicates import keys_by_bucket, verdicts
from traitscope.sources.parsing import LISTED_DAMAGE, Parsing, Piece, Tally
from traitscope.sources.plan import Plan
from traitscope.sources.recognition import Source
from traitscope.sources.records import Span
from traitscope.sources.staging import LABEL_CLAIMS, Staging
from traitscope.spark.labels import labels_by_user
from traitscope.spark.session import is_local
from traitscope.spark.tables import parquet_files, read_table
from traitscope.spark.tasks import dealt, task_count
from traitscope.store.checkpoints import once
from traitscope.store.location import Location
from traitscope.store.schema import ARRIVALS, POSTS, Counts

_LARGE_FILE = 2**24
_SHARE_OF_MEMORY = 0.7
_KEYS_PER_BUCKET = 1_000_000
_FILES_PER_CORE = 4
_FEWEST_POSTS_PER_FILE = 50


@dataclass(frozen=True)
class Dump:
    """What was read. Its DataFrames are made on first use, since Spark SQL is slow to start."""

    spark: SparkSession
    plan: Plan
    files: list[Location]
    label_files: list[Location]
    counts: Counts
    inputs: list[dict[str, Any]]
    damaged: list[dict[str, Any]]

    @cached_property
    def posts(self) -> DataFrame:
        """With `schema.POSTS`, or `schema.ARRIVALS` if the plan keeps its files apart."""
        return read_table(self.spark, self.files, ARRIVALS if self.plan.is_apart else POSTS)

    @cached_property
    def label_claims(self) -> DataFrame | None:
        """Each label as it was found, before a user's are compared."""
        return read_table(self.spark, self.label_files, LABEL_CLAIMS) if self.label_files else None

    @cached_property
    def labels(self) -> DataFrame | None:
        """`platform`, `user_id` and a double for each label."""
        claims, names = self.label_claims, self.plan.label_names
        return None if claims is None else labels_by_user(claims, names, self.posts)


def ingest(spark: SparkSession, plan: Plan, folder: Location) -> Dump:
    """The dump is kept in `folder`, which every executor must reach. If it is there, it is used."""
    found = once(folder, lambda _: _read(spark.sparkContext, plan, folder))
    plan.failures.broken |= found["broken"]
    plan.failures.waiting.update(found["waiting"])
    files = parquet_files(folder / "posts"), parquet_files(Staging(folder / "staged").labels)
    return Dump(spark, plan, *files, Counts(**found["counts"]), found["inputs"], found["damaged"])


def _read(context: SparkContext, plan: Plan, folder: Location) -> dict[str, Any]:
    staging, failures = Staging(folder / "staged"), plan.failures
    parsed = zip(plan.sources, _parse(context, plan, staging), strict=True)
    audited = [(source, tallies, _audit(plan, source, tallies)) for source, tallies in parsed]
    audited = [each for each in audited if each[0].file.location not in failures]
    tallies = [tally for _, of_source, _ in audited for tally in of_source]
    damaged = [entry for *_, of_source in audited for entry in of_source]

    dropped = _finish(context, plan, staging, tallies, folder / "posts")
    staging.posts.delete()
    dropped = sum((tally.dropped for tally in tallies), dropped)
    kept = dropped.pop("kept", 0)
    counts = Counts(kept + dropped.total(), kept, dict(sorted(dropped.items())))
    if not kept and not plan.is_apart:
        raise TraitscopeError(_why_nothing_is_kept(counts, damaged))
    return {
        "counts": asdict(counts),
        "inputs": [describe(source, of_source) for source, of_source, _ in audited],
        "damaged": damaged[:LISTED_DAMAGE],
        "broken": failures.broken,
        "waiting": sorted(failures.waiting),
    }


def _audit(plan: Plan, source: Source, tallies: list[Tally]) -> list[dict[str, Any]]:
    file = source.file.location
    if plan.is_apart and file.stamp() != plan.stamps[file.identity]:
        plan.failures.wait_for(file)
        return []
    with plan.failures.of(file):
        return damaged_lines(source, tallies, plan.settings)
    return []


def _parse(context: SparkContext, plan: Plan, staging: Staging) -> list[list[Tally]]:
    """For each source, the tallies of its pieces."""
    filters, pseudonyms = plan.filters, plan.pseudonyms
    if not plan.sources:
        return []

    def parse(spans: dict[int, list[Span]]) -> dict[int, list[Tally]]:
        has_spare_core = (
            is_local(context) and sum(map(len, spans.values())) < context.defaultParallelism
        )
        pieces = [
            Piece(plan.sources[index], index, number, span, has_spare_core)
            for index in spans
            for number, span in enumerate(spans[index])
        ]
        tasks = context.parallelize(pieces, _parsing_tasks(context, pieces))
        found = iter(tasks.map(lambda p: Parsing(p, staging, filters, pseudonyms).run()).collect())
        return {index: list(islice(found, len(spans[index]))) for index in spans}

    tallies = parse(dict(enumerate(source.container.spans() for source in plan.sources)))
    miscut = [i for i in tallies if any(isinstance(t.refusal, CutInsideRow) for t in tallies[i])]
    if miscut:
        for index in miscut:
            staging.discard(index)
        tallies |= parse({index: [None] for index in miscut})
    return list(tallies.values())


def _parsing_tasks(context: SparkContext, pieces: list[Piece]) -> int:
    """One for each large piece, unless their zstd windows would not fit this machine at once."""
    large = [piece.source.file for piece in pieces if piece.source.file.size > _LARGE_FILE]
    if is_local(context):
        windows = sorted((file.memory_to_decompress() for file in set(large)), reverse=True)
        at_once = windows[: context.defaultParallelism]
        room = psutil.virtual_memory().available * _SHARE_OF_MEMORY
        if sum(at_once) > room:
            return max(1, int(room // at_once[0]))
    return max(len(large), task_count(context, len(pieces)))


def _finish(
    context: SparkContext, plan: Plan, staging: Staging, tallies: list[Tally], target: Location
) -> Counter[str]:
    sizes = {chunk: size for tally in tallies for chunk, size in tally.chunks.items()}
    if not sizes:
        return Counter()
    chunks, rows = list(sizes), sum(sizes.values())
    finishing = Finishing(
        staging,
        [source.format for source in plan.sources],
        plan.pseudonyms,
        frozenset(user for tally in tallies for user in tally.closed_accounts),
        target,
        max(rows // (_FILES_PER_CORE * context.defaultParallelism), _FEWEST_POSTS_PER_FILE),
        [source.file.location.identity for source in plan.sources] if plan.is_apart else None,
    )
    dumps = finishing.paths
    buckets, hands = math.ceil(rows / _KEYS_PER_BUCKET), dealt(context, list(sizes.values()))
    task_of = {place: task for task, hand in enumerate(hands) for place in hand}

    def finish_share(task: int, found: Iterable[tuple[int, Any]]) -> Iterator[Counter[str]]:
        by_place = defaultdict(list)
        for place, verdict in found:
            by_place[place].append(verdict)
        for place in hands[task]:
            yield finishing.finish(chunks[place], by_place[place])

    counts = (
        context.parallelize(list(enumerate(chunks)), len(hands))
        .flatMap(lambda each: keys_by_bucket(staging, *each, buckets))
        .partitionBy(buckets, int)
        .mapPartitions(lambda parts: verdicts([keys for _, keys in parts], dumps))
        .partitionBy(len(hands), task_of.__getitem__)
        .mapPartitionsWithIndex(finish_share)
    )
    return sum(counts.collect(), Counter())


def _why_nothing_is_kept(counts: Counts, damaged: list[dict[str, Any]]) -> str:
    if not counts.read:
        return "The input holds no posts."
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in counts.dropped.items())
    message = f"No post is left of the {counts.read:,} records read. Dropped: {reasons}."
    return f"{message}\n{commonest_damage(damaged)}" if damaged else message
