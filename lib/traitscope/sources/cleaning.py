"""The second pass: a staged chunk of posts is cleaned, and becomes files of the posts table."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from traitscope.sources.erasure import Erasures
from traitscope.sources.kept import with_kept
from traitscope.sources.pseudonyms import Pseudonyms, stored_path
from traitscope.sources.records import Format
from traitscope.sources.staging import Chunk, Staging
from traitscope.sources.user_lists import listed_as
from traitscope.store.arrow_tables import each_distinct, write_parquet
from traitscope.store.location import Location
from traitscope.store.manifest import Kind
from traitscope.store.schema import ARRIVALS, POSTS, USER_KEY
from traitscope.text.sampling import readable_texts, text_hashes


@dataclass(frozen=True)
class Cleaning:
    """With `dumps`, which name each source's file, it writes `ARRIVALS` in place of `POSTS`."""

    staging: Staging
    formats: list[Format]
    pseudonyms: Pseudonyms | None
    target: Location
    posts_per_file: int
    dumps: list[str] | None
    kept: dict[str, Kind]
    describes_texts: bool
    codec: str

    def clean(
        self, chunk: Chunk, verdicts: Iterable[pd.DataFrame], erasures: Erasures
    ) -> Counter[str]:
        """Write the chunk's posts, and count them: as `kept`, or by the reason for dropping."""
        counts: Counter[str] = Counter()
        posts = _without_copies(self.staging.read_posts(chunk), verdicts, counts)
        if self.dumps:
            # The night counts them, once it knows which are copies of another dump's.
            posts = erasures.without_text(posts, self.pseudonyms)
        else:
            posts = erasures.apply(posts, self.pseudonyms, counts)
        posts = self._with_plain_text(posts, self.formats[chunk.source])
        has_text = pc.invert(pc.or_(pc.equal(posts["text"], ""), pc.utf8_is_space(posts["text"])))
        counts["kept"] = pc.sum(has_text).as_py() or 0
        counts["empty"] = len(posts) - posts["length"].null_count - counts["kept"]
        if self.dumps:
            posts = self._as_arrivals(posts, has_text, self.dumps[chunk.source])
        elif counts["kept"] < len(posts):
            posts = posts.filter(has_text)
        if not self.dumps and (self.pseudonyms or posts["handle"].null_count < len(posts)):
            self.staging.write_names(chunk, self._names(posts))
        if self.pseudonyms:
            posts = self.pseudonyms.replace(self.pseudonyms.replace(posts, "user_id"), "post_id")
            posts = self.pseudonyms.hide_profiles(posts)
        if len(posts):
            schema = self._schema
            self._write(with_kept(posts.select(schema.names).cast(schema), posts, self.kept), chunk)
        return counts

    @property
    def _schema(self) -> pa.Schema:
        left_out = () if self.describes_texts else ("is_english", "n_words")
        fields = ARRIVALS if self.dumps else POSTS
        return pa.schema(field for field in fields if field.name not in left_out)

    def _with_plain_text(self, posts: pa.Table, format: Format) -> pa.Table:
        """The posts without markup, and with `is_english` and `n_words`."""
        texts = _without_nul(format.plain_text(posts["text"].combine_chunks().fill_null("")))
        described = {}
        if self.describes_texts:
            from traitscope.text.language import describe_texts

            described = describe_texts(texts)
        return pa.table(
            {name: posts[name] for name in posts.column_names} | described | {"text": texts}
        )

    def _names(self, posts: pa.Table) -> pa.Table:
        """What attributes may call the authors, besides the ids that the results have."""
        users = posts.group_by([*USER_KEY, "handle"], use_threads=False).aggregate([])
        names = pa.table({name: users[name] for name in USER_KEY} | self._listed(users))
        return self.pseudonyms.replace(names, "user_id") if self.pseudonyms else names

    def _listed(self, rows: pa.Table) -> dict[str, pa.Array]:
        listed = partial(listed_as, pseudonyms=self.pseudonyms)
        columns = {"user_name": rows["user_id"], "handle": rows["handle"]}
        return {name: each_distinct(cells, listed, pa.string()) for name, cells in columns.items()}

    def _as_arrivals(self, posts: pa.Table, has_text: pa.Array, dump: str) -> pa.Table:
        columns = {
            "text": pc.if_else(has_text, posts["text"], None),
            "source": pa.repeat(stored_path(dump, self.pseudonyms), len(posts)),
            **self._listed(posts),
            "has_text": has_text,
            "hash": text_hashes(readable_texts(posts)),
        }
        return pa.table({name: posts[name] for name in posts.column_names} | columns)

    def _write(self, posts: pa.Table, chunk: Chunk) -> None:
        size = math.ceil(len(posts) / math.ceil(len(posts) / self.posts_per_file))
        for start in range(0, len(posts), size):
            name = "-".join(f"{number:06}" for number in (*chunk, start))
            write_parquet(self.target / f"{name}.parquet", posts.slice(start, size), self.codec)


def _without_nul(texts: pa.Array) -> pa.Array:
    content = texts.buffers()[2]
    has_nul = content is not None and not np.frombuffer(content, np.uint8).all()
    return pc.replace_substring(texts, "\0", " ") if has_nul else texts


def _without_copies(
    posts: pa.Table, verdicts: Iterable[pd.DataFrame], counts: Counter[str]
) -> pa.Table:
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
