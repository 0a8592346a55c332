"""SLDA's shards on Spark: written from the posts' tokens, and swept by tasks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark import Broadcast, SparkContext, cloudpickle

from traitscope.scorers.topics.words import Tokenised
from traitscope.slda.design import Design
from traitscope.slda.documents import Documents
from traitscope.slda.shards import Integers, Shards, default_shard_count, write_shard
from traitscope.slda.vocabulary import Vocabulary
from traitscope.store.arrow_tables import parted, read_arrow, write_arrow
from traitscope.store.location import Location
from traitscope.text.tokens import Tokens

# The folder of each batch of the posts in their own order, as `terms`.
DOCUMENTS = "documents"


def write_shards(posts: Tokenised, design: Design, n_shards: int, folder: Location) -> Shards:
    """Encode the English posts into shards, chosen and ordered by a hash of each post."""
    context = posts.batches.context
    usual = default_shard_count(int(design.counts.sum()))
    n_shards = n_shards or usual
    vocabulary = context.broadcast(design.vocabulary)
    digests = (
        posts.batches.flatMap(partial(_encode, vocabulary, n_shards, folder))
        .partitionBy(min(n_shards, max(usual, context.defaultParallelism)), int)
        .mapPartitions(partial(_write, folder))
        .collectAsMap()
    )
    vocabulary.destroy()
    return Shards(folder, digests, partial(_run_tasks, context))


def _encode(
    vocabulary: Broadcast[Vocabulary], n_shards: int, folder: Location, tokens: Location
) -> Iterator[tuple[int, pa.Table]]:
    stored = read_arrow(tokens)
    documents = vocabulary.value.encode_tokens(Tokens.from_arrow(stored))
    encoded = pa.table({"key": stored["key"], "terms": documents.to_arrow()})
    write_arrow(folder / DOCUMENTS / tokens.name, encoded.select(["terms"]))
    encoded = encoded.filter(pa.array(documents.lengths > 0))
    return parted(encoded, encoded["key"].to_numpy() % n_shards)


def _write(folder: Location, parts: Iterable[tuple[int, pa.Table]]) -> Iterator[tuple[int, str]]:
    by_shard = defaultdict(list)
    for shard, part in parts:
        by_shard[shard].append(part)
    for shard, of_shard in by_shard.items():
        terms = pa.concat_tables(of_shard).sort_by("key")["terms"].combine_chunks()
        yield shard, write_shard(folder, shard, Documents.from_arrow(terms))


def _run_tasks(context: SparkContext, task: Callable[[int], Integers], number: int) -> Integers:
    shared = context.broadcast(cloudpickle.dumps(task))
    slices = min(number, context.defaultParallelism)

    def run(indices: Iterable[int]) -> Iterator[Integers]:
        return map(cloudpickle.loads(shared.value), indices)

    try:
        return context.parallelize(range(number), slices).mapPartitions(run).treeReduce(np.add)
    finally:
        shared.destroy()
