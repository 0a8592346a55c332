"""The second pass: a staged chunk becomes files of the posts table."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from traitscope.schema import POSTS
from traitscope.sources.records import Format
from traitscope.sources.staging import Staging, as_parquet
from traitscope.storage import Location
from traitscope.text.language import is_english
from traitscope.text.words import count_words

Chunk = tuple[int, int, int]


class Verdict(NamedTuple):
    """A row that is dropped, or that is kept as a repeat of a post without an id."""

    row: int
    reason: str | None
    repeat: int


@dataclass(frozen=True)
class Finishing:
    staging: Staging
    formats: list[Format]
    closed_accounts: frozenset[str]
    target: Location
    posts_per_file: int

    def finish(self, chunk: Chunk, verdicts: Sequence[Verdict]) -> Counter[str]:
        """Write the chunk's posts, and count them: as `kept`, or by the reason for dropping."""
        counts: Counter[str] = Counter()
        with self.staging.file("posts", *chunk).open() as file:
            posts = pa.ipc.open_file(file).read_all()
        posts = _apply(verdicts, posts, counts)
        if self.closed_accounts:
            is_closed = pc.is_in(posts["user_id"], pa.array(self.closed_accounts, pa.string()))
            posts = _drop(posts, is_closed, "deleted_author", counts)
        texts = _without_nul(self.formats[chunk[0]].plain_text(posts["text"].combine_chunks()))
        posts = posts.drop_columns("text").append_column("text", texts)
        is_empty = pc.or_(pc.equal(texts, ""), pc.utf8_is_space(texts))
        posts = _drop(posts, is_empty, "empty", counts)
        counts["kept"] = len(posts)
        if len(posts):
            self._write(self._described(posts), chunk)
        return counts

    def _described(self, posts: pa.Table) -> pa.Table:
        texts = posts["text"].combine_chunks()
        posts = posts.append_column("is_english", is_english(texts))
        posts = posts.append_column("n_words", count_words(texts))
        if pseudonyms := self.staging.pseudonyms:
            posts = pseudonyms.replace(pseudonyms.replace(posts, "user_id"), "post_id")
        return posts.select(POSTS.names).cast(POSTS)

    def _write(self, posts: pa.Table, chunk: Chunk) -> None:
        size = math.ceil(len(posts) / math.ceil(len(posts) / self.posts_per_file))
        for start in range(0, len(posts), size):
            name = "-".join(f"{number:06}" for number in (*chunk, start))
            (self.target / f"{name}.parquet").write_bytes(as_parquet(posts.slice(start, size)))


def _apply(verdicts: Sequence[Verdict], posts: pa.Table, counts: Counter[str]) -> pa.Table:
    is_kept = posts["text"].is_valid().to_numpy().copy()
    repeats = np.zeros(len(posts), np.int32)
    for row, reason, repeat in verdicts:
        repeats[row] = repeat
        if reason:
            is_kept[row] = False
            counts[reason] += 1
    if repeats.any():
        suffixes = pa.array(repeats, mask=repeats == 0).cast(pa.string())
        ids = pc.binary_join_element_wise(posts["post_id"], suffixes, "-", null_handling="skip")
        posts = posts.drop_columns("post_id").append_column("post_id", ids)
    return posts.filter(is_kept)


def _drop(posts: pa.Table, is_dropped: pa.Array, reason: str, counts: Counter[str]) -> pa.Table:
    counts[reason] += (number := pc.sum(is_dropped).as_py() or 0)
    return posts.filter(pc.invert(is_dropped)) if number else posts


def _without_nul(texts: pa.Array) -> pa.Array:
    content = texts.buffers()[2]
    has_nul = content is not None and not np.frombuffer(content, np.uint8).all()
    return pc.replace_substring(texts, "\0", " ") if has_nul else texts
