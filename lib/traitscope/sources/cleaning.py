"""The second pass: a staged chunk becomes files of the posts table."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from traitscope.sources.plain_text import with_wording
from traitscope.sources.pseudonyms import Pseudonyms
from traitscope.sources.records import Format
from traitscope.sources.staging import Chunk, Staging
from traitscope.sources.user_lists import listed_as
from traitscope.store.arrow_tables import each_distinct, write_parquet
from traitscope.store.location import Location
from traitscope.store.schema import ARRIVALS, POSTS


@dataclass(frozen=True)
class Finishing:
    """With `paths`, which name each source, the files are kept apart and written as `ARRIVALS`."""

    staging: Staging
    formats: list[Format]
    pseudonyms: Pseudonyms | None
    closed_accounts: frozenset[str]
    target: Location
    posts_per_file: int
    paths: list[str] | None

    def finish(self, chunk: Chunk, verdicts: Iterable[pd.DataFrame]) -> Counter[str]:
        """Write the chunk's posts, and count them: as `kept`, or by the reason for dropping."""
        counts: Counter[str] = Counter()
        posts = _apply(verdicts, self.staging.read_posts(chunk), counts)
        # Files that are kept apart are judged with the stored claims, closed accounts included.
        if self.closed_accounts and not self.paths:
            is_closed = pc.is_in(posts["user_id"], pa.array(self.closed_accounts, pa.string()))
            posts = _drop(
                posts, pc.and_(is_closed, posts["length"].is_valid()), "deleted_author", counts
            )
        posts = with_wording(posts, self.formats[chunk.source])
        has_text = pc.invert(pc.or_(pc.equal(posts["text"], ""), pc.utf8_is_space(posts["text"])))
        counts["kept"] = pc.sum(has_text).as_py() or 0
        counts["empty"] = len(posts) - posts["length"].null_count - counts["kept"]
        if self.paths:
            posts = self._as_claims(posts, has_text, self.paths[chunk.source])
        elif counts["kept"] < len(posts):
            posts = posts.filter(has_text)
        if self.pseudonyms:
            posts = self.pseudonyms.replace(self.pseudonyms.replace(posts, "user_id"), "post_id")
        if len(posts):
            schema = ARRIVALS if self.paths else POSTS
            self._write(posts.select(schema.names).cast(schema), chunk)
        return counts

    def _as_claims(self, posts: pa.Table, has_text: pa.Array, path: str) -> pa.Table:
        listed = partial(listed_as, pseudonyms=self.pseudonyms)
        columns = {
            "text": pc.if_else(has_text, posts["text"], None),
            "source": pa.repeat(path, len(posts)),
            "user_name": each_distinct(posts["user_id"], listed, pa.string()),
            "handle": each_distinct(posts["handle"], listed, pa.string()),
        }
        return pa.table({name: posts[name] for name in posts.column_names} | columns)

    def _write(self, posts: pa.Table, chunk: Chunk) -> None:
        size = math.ceil(len(posts) / math.ceil(len(posts) / self.posts_per_file))
        for start in range(0, len(posts), size):
            name = "-".join(f"{number:06}" for number in (*chunk, start))
            write_parquet(self.target / f"{name}.parquet", posts.slice(start, size))


def _apply(verdicts: Iterable[pd.DataFrame], posts: pa.Table, counts: Counter[str]) -> pa.Table:
    """With what `duplicates.verdicts` found."""
    is_kept = np.ones(len(posts), bool)
    repeats = np.zeros(len(posts), np.int32)
    for found in verdicts:
        dropped = found[found.reason != ""]
        is_kept[dropped.row] = False
        counts.update(dropped.reason)
        repeats[found.row] = found["repeat"]
    if repeats.any():
        suffixes = pa.array(repeats, mask=repeats == 0).cast(pa.string())
        ids = pc.binary_join_element_wise(posts["post_id"], suffixes, "-", null_handling="skip")
        posts = posts.drop_columns("post_id").append_column("post_id", ids)
    return posts if is_kept.all() else posts.filter(is_kept)


def _drop(posts: pa.Table, is_dropped: pa.Array, reason: str, counts: Counter[str]) -> pa.Table:
    counts[reason] += (number := pc.sum(is_dropped).as_py() or 0)
    return posts.filter(pc.invert(is_dropped)) if number else posts
