"""SLDA's shards on Spark: written from the posts' tokens, and swept by tasks or threads."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import cloudpickle

from traitscope.scorers.topics.words import Tokenised
from traitscope.slda.design import Design
from traitscope.slda.documents import Documents
from traitscope.slda.shards import Integers, Shards, default_shard_count, write_shard
from traitscope.sources.tasks import Shared, Step, Tasks, Threads
from traitscope.spark.tasks import TableFile, on_files
from traitscope.store.arrow_tables import parted, read_arrow, write_arrow
from traitscope.store.location import Location
from traitscope.text.tokens import Tokens

# The folder of each batch of the posts in their own order, as `terms`.
DOCUMENTS = "documents"
_SUMS_IN_A_GROUP = 8


def write_shards(posts: Tokenised, design: Design, n_shards: int, folder: Location) -> Shards:
    """Encode the English posts, and put the sampled ones into shards, by a hash of each post."""
    tasks, n_topics = posts.posts.tasks, len(design.seeds) + design.n_unseeded
    usual = default_shard_count(round(design.counts.sum() * design.sampled), n_topics)
    n_shards = n_shards or usual
    write = Step(min(n_shards, max(usual, tasks.cores)), partial(_write, folder))

    def send(parts: Iterable[tuple[int, pa.Table]]) -> Iterator[tuple[int, Any]]:
        return ((part[0] % write.tasks, part) for part in parts)

    with tasks.sharing(design) as shared:
        encode = partial(_encode, shared, n_shards, folder)
        digests = dict(on_files(tasks, [(posts.batches, encode)], send, write))
    # Sweeps need no interpreter, and on one machine a job for each round would double their time.
    sweeping = Threads(tasks.cores) if tasks.is_local else tasks
    return Shards(folder, digests, partial(_run_tasks, sweeping))


def _encode(
    shared: Shared[Design], n_shards: int, folder: Location, file: TableFile
) -> Iterator[tuple[int, pa.Table]]:
    design, stored = shared.value, read_arrow(file.location)
    documents = design.vocabulary.encode_tokens(Tokens.from_arrow(stored))
    terms, keys = documents.to_arrow(), stored["key"].to_numpy()
    write_arrow(folder / DOCUMENTS / file.location.name, pa.table({"terms": terms}))
    is_sampled = (keys / 2**64 <= design.sampled) & (documents.lengths > 0)
    sample = design.for_sampler(Documents.from_arrow(terms.filter(pa.array(is_sampled))))
    keys = keys[is_sampled]
    return parted(pa.table({"key": keys, "terms": sample.to_arrow()}), keys % n_shards)


def _write(
    folder: Location, _: int, parts: Iterable[tuple[int, pa.Table]]
) -> Iterator[tuple[int, str]]:
    by_shard = defaultdict(list)
    for shard, part in parts:
        by_shard[shard].append(part)
    for shard, of_shard in by_shard.items():
        terms = pa.concat_tables(of_shard).sort_by("key")["terms"].combine_chunks()
        yield shard, write_shard(folder, shard, Documents.from_arrow(terms))


def _run_tasks(tasks: Tasks, task: Callable[[int], Integers], number: int) -> Integers:
    # A job takes longer than a small shard's round, and one shard has no use for a second core.
    if number == 1:
        return task(0)
    slices = min(number, tasks.cores)
    groups = slices // _SUMS_IN_A_GROUP

    def run(own: int, shards: Iterable[int]) -> Iterator[Any]:
        total = reduce(np.add, map(cloudpickle.loads(shared.value), shards))
        yield (own % groups, total) if groups else total

    # On a cluster, the driver would else get a table of counts from every core.
    adding = [Step(groups, lambda _, sums: [reduce(np.add, sums)])] if groups else []
    with tasks.sharing(cloudpickle.dumps(task)) as shared:
        sent = ((shard % slices, shard) for shard in range(number))
        return reduce(np.add, tasks.run(sent, Step(slices, run), *adding))
