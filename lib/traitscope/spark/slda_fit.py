"""SLDA's fit on Spark. The driver sees counts by word, and never a post."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import Broadcast, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from traitscope.schema import POST_KEY
from traitscope.slda import vocabulary as words
from traitscope.slda.design import Design, Designer
from traitscope.slda.documents import Documents
from traitscope.slda.shards import Integers, Shards, default_shard_count, write_shard
from traitscope.slda.vocabulary import Vocabulary
from traitscope.spark.tables import Batches, write_table
from traitscope.storage import Location

_BATCHES_ADDED_AT_ONCE = 32


def design_topics(posts: DataFrame, designer: Designer, work: Location) -> Design:
    """Count the English posts' words, and clean each distinct word once."""
    rules, min_count = designer.rules, designer.settings.min_count

    def count(batches: Batches) -> Batches:
        counts = (words.count_words(batch["text"]) for batch in batches)
        while group := list(itertools.islice(counts, _BATCHES_ADDED_AT_ONCE)):
            yield words.add_up(group)

    def clean(batches: Batches) -> Batches:
        return (words.with_terms(batch, rules, min_count) for batch in batches)

    word_terms = (
        posts.where("is_english")
        .select("text")
        .mapInArrow(count, from_arrow_schema(words.WORD_COUNTS))
        .groupBy("word")
        .agg(F.sum("count").alias("count"), F.sum("negated").alias("negated"))
        .mapInArrow(clean, from_arrow_schema(words.WORD_TERMS))
        .orderBy(F.desc("count"), "word")
        .limit(words.MOST_WORDS)
    )
    # Through files, since pandas would make a Python object of every word.
    parts = [pq.read_table(pa.BufferReader(f.read_bytes())) for f in write_table(word_terms, work)]
    parts = [part.cast(words.WORD_TERMS) for part in parts] or [words.WORD_TERMS.empty_table()]
    return designer.design(pa.concat_tables(parts))


def write_shards(posts: DataFrame, design: Design, n_shards: int, folder: Location) -> Shards:
    """Encode the English posts into shards, chosen and ordered by a hash of each post's id."""
    spark = posts.sparkSession
    n_shards = n_shards or default_shard_count(int(design.counts.sum()))
    vocabulary = spark.sparkContext.broadcast(design.vocabulary)
    digests = (
        posts.where("is_english")
        .select(F.xxhash64(*POST_KEY).alias("key"), "text")
        .mapInArrow(partial(_encode, vocabulary), "key long, terms array<int>")
        .withColumn("shard", F.pmod("key", F.lit(n_shards)))
        .repartition("shard")
        .sortWithinPartitions("shard", "key", "terms")
        .mapInArrow(partial(_write, folder), "shard long, digest string")
        .collect()
    )
    vocabulary.destroy()
    return Shards(folder, {row.shard: row.digest for row in digests}, partial(_run_tasks, spark))


def _encode(vocabulary: Broadcast[Vocabulary], batches: Batches) -> Batches:
    for batch in batches:
        documents = vocabulary.value.encode(batch["text"])
        encoded = pa.record_batch([batch["key"], documents.to_arrow()], ["key", "terms"])
        yield encoded.filter(documents.lengths > 0)


def _write(folder: Location, batches: Batches) -> Batches:
    """Rows arrive sorted by shard, so only one shard is in memory at a time."""
    for shard, pieces in itertools.groupby(_by_shard(batches), operator.itemgetter(0)):
        documents = Documents.from_arrow(pa.concat_arrays([terms for _, terms in pieces]))
        digest = write_shard(folder, shard, documents)
        yield pa.record_batch([[shard], [digest]], ["shard", "digest"])


def _by_shard(batches: Batches) -> Iterator[tuple[int, pa.Array]]:
    for batch in batches:
        runs = np.unique(batch["shard"].to_numpy(), return_index=True, return_counts=True)
        for shard, start, length in zip(*runs, strict=True):
            yield int(shard), batch["terms"].slice(start, length)


def _run_tasks(spark: SparkSession, task: Callable[[int], Integers], number: int) -> Integers:
    context = spark.sparkContext
    shared = context.broadcast(cloudpickle.dumps(task))
    slices = min(number, context.defaultParallelism)

    def run(indices: Iterable[int]) -> Iterator[Integers]:
        return map(cloudpickle.loads(shared.value), indices)

    try:
        return context.parallelize(range(number), slices).mapPartitions(run).treeReduce(np.add)
    finally:
        shared.destroy()
