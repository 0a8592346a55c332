"""Tokenises each post once and cleans each distinct word once. The driver never sees a post."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD
from pyspark.sql import DataFrame

from traitscope.slda import vocabulary as words
from traitscope.slda.design import Design, Designer
from traitscope.spark.tables import files_of
from traitscope.spark.tasks import TableFile, spread
from traitscope.store.arrow_tables import hashes, parted, read_arrow, write_arrow
from traitscope.store.location import Location
from traitscope.store.schema import POST_KEY
from traitscope.text.tokens import tokenise

_BATCHES_ADDED_AT_ONCE = 4
# One task cleans the words of about this much Parquet.
_BYTES_PER_BUCKET = 2**27
_COMMONEST_FIRST = [("count", "descending"), ("word", "ascending")]


@dataclass(frozen=True)
class Tokenised:
    """Posts whose tokens, and whose words' counts, wait in `folder`.

    `batches` are the files of tokens. In those, a post that is not English has none.
    """

    batches: RDD[Location]
    folder: Location
    buckets: int

    @property
    def tokens(self) -> Location:
        return self.folder / "tokens"


def tokenise_posts(posts: DataFrame, folder: Location) -> Tokenised:
    context, files = posts.sparkSession.sparkContext, files_of(posts, folder / "posts")
    cores, size = context.defaultParallelism, sum(file.info().size for file in files)
    buckets = cores * (1 + size // (cores * _BYTES_PER_BUCKET))
    (
        spread(context, files)
        .mapPartitions(partial(_count_words, folder / "tokens", buckets))
        .partitionBy(buckets, int)
        .mapPartitionsWithIndex(partial(_add_up_bucket, folder / "counts", buckets))
        .collect()
    )
    # A task that was killed may have left a draft.
    written = [file for file in (folder / "tokens").children() if not file.name.startswith(".")]
    return Tokenised(spread(context, written).map(lambda file: file.location), folder, buckets)


def design_topics(posts: Tokenised, designer: Designer) -> Design:
    rules, min_count, folder = designer.rules, designer.settings.min_count, posts.folder

    def clean(bucket: int) -> None:
        counts = read_arrow(folder / "counts" / str(bucket)).to_batches()
        cleaned = [words.with_terms(batch, rules, min_count) for batch in counts]
        write_arrow(
            folder / "terms" / str(bucket), pa.Table.from_batches(cleaned, words.WORD_TERMS)
        )

    buckets = range(posts.buckets)
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(designer.clean_listed_words)
        posts.batches.context.parallelize(buckets, len(buckets)).foreach(clean)
    word_terms = pa.concat_tables(read_arrow(folder / "terms" / str(n)) for n in buckets)
    return designer.design(_commonest(word_terms, words.MOST_WORDS))


def _count_words(
    folder: Location, buckets: int, files: Iterable[TableFile]
) -> Iterator[tuple[int, pa.Table]]:
    batches = (each for file in files for each in file.batches([*POST_KEY, "is_english", "text"]))
    counts = (_tokenise(folder / name, batch) for name, batch in batches)
    while group := list(islice(counts, _BATCHES_ADDED_AT_ONCE)):
        total = pa.table(words.add_up(group))
        yield from parted(total, hashes(total["word"]) % buckets)


def _tokenise(target: Location, posts: pa.RecordBatch) -> pa.RecordBatch:
    """Store the tokens, each post's with a `key` that says where it goes, and count them."""
    tokens = tokenise(pc.if_else(posts["is_english"], posts["text"], None))
    # With the text in it, posts of equal keys are alike, so that their order cannot matter.
    parts = [posts[name] for name in (*POST_KEY, "text")]
    keys = hashes(pc.binary_join_element_wise(*parts, " ", null_handling="replace"))
    write_arrow(target, tokens.to_arrow().append_column("key", pa.array(keys)))
    return words.count_tokens(tokens)


def _add_up_bucket(
    folder: Location, buckets: int, bucket: int, parts: Iterable[tuple[int, pa.Table]]
) -> Iterator[None]:
    total = words.add_up([batch for _, part in parts for batch in part.to_batches()])
    # Words fall into buckets at random, so twice a bucket's share holds all that can be wanted.
    wanted = _commonest(pa.table(total), 2 * words.MOST_WORDS // buckets + 100)
    write_arrow(folder / str(bucket), wanted)
    return iter(())


def _commonest(counts: pa.Table, number: int) -> pa.Table:
    return counts if len(counts) <= number else counts.sort_by(_COMMONEST_FIRST)[:number]
