"""The first pass: one piece of a file becomes chunks of posts as they were found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import astuple

from traitscope.errors import TraitscopeError
from traitscope.settings.input import MEBIBYTE
from traitscope.sources.erasure import Erased, Erasures, account_hash
from traitscope.sources.filters import Filters
from traitscope.sources.kept import keeping, kinds_found
from traitscope.sources.pseudonyms import Pseudonyms
from traitscope.sources.records import (
    Alias,
    ClosedAccount,
    Damaged,
    Item,
    Labels,
    Post,
    Refused,
    Span,
    Undated,
)
from traitscope.sources.source import Source
from traitscope.sources.staging import LABEL_CLAIMS, STAGED_POSTS, Chunk, Staging
from traitscope.store.manifest import Kind

LISTED_DAMAGE = 1000
# Posts become columns while they are still in the processor's cache.
_BATCH_POSTS = 4000
_BATCH_CHARACTERS = 4 * MEBIBYTE
_CHUNK_BYTES = 24 * MEBIBYTE
_CHUNK_LABELS = 100_000


@dataclass(frozen=True)
class Piece:
    """A part of a file. `index` is the source's place among all, and `number` the piece's."""

    source: Source
    index: int
    number: int
    span: Span


@dataclass
class Tally:
    """What became of a piece. Its lines count from the start of the piece."""

    lines: int = 0
    records: int = 0
    undated: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    damaged: list[tuple[int, str]] = field(default_factory=list)
    # Why the piece was not read to its end: a record of it, or the file as a whole.
    refusal: Refused | TraitscopeError | None = None
    # The rows of each chunk: posts and deletions.
    chunks: dict[Chunk, int] = field(default_factory=dict)
    has_labels: bool = False
    erased: set[Erased] = field(default_factory=set)
    # What each kept column holds, by its place.
    kinds: set[tuple[int, Kind]] = field(default_factory=set)


class Parsing:
    """Reads one piece, once. `keep` has the columns of `--keep`, as the dump calls them."""

    def __init__(
        self,
        piece: Piece,
        staging: Staging,
        keep: tuple[str, ...],
        filters: Filters,
        erasures: Erasures,
        pseudonyms: Pseudonyms | None,
    ) -> None:
        self._piece = piece
        self._staging = staging
        self._keep = keep
        self._filters = filters
        self._erasures = erasures
        self._pseudonyms = pseudonyms
        self._tally = Tally()
        self._batches: list[pa.Table] = []
        self._bytes = 0
        self._labels: set[Labels] = set()
        self._chunk = Chunk(piece.index, piece.number, 0)

    def run(self) -> Tally:
        try:
            self._read_records()
        except TraitscopeError as error:
            self._tally.refusal = error
        self._write_chunk()
        return self._tally

    def _read_records(self) -> None:
        source, tally = self._piece.source, self._tally
        if self._keep:
            source = keeping(source, self._keep)
        read, blank_line = source.format.read, source.format.blank_line
        posts: list[Post] = []
        line = records = characters = 0
        for line, record in source.container.records(self._piece.span):
            if record is None:
                continue
            try:
                if isinstance(record, Exception):
                    raise record
                for item in read(record):
                    if type(item) is Post:
                        posts.append(item)
                        characters += len(item.text or "")
                    else:
                        self._take(item, line)
            except Damaged as damage:
                self._take(damage, line)
            except Refused as refusal:
                tally.refusal = refusal
                break
            records += 1
            if len(posts) >= _BATCH_POSTS or characters >= _BATCH_CHARACTERS:
                self._add_batch(posts)
                posts, characters = [], 0
        self._add_batch(posts)
        tally.lines, tally.records = line, records
        if blank_line and line > records:
            tally.dropped[blank_line] += line - records

    def _take(self, item: Item, line: int) -> None:
        if isinstance(item, str):
            self._tally.dropped[item] += 1
        elif isinstance(item, Labels):
            self._labels.add(item)
            if len(self._labels) >= _CHUNK_LABELS:
                self._write_chunk()
        elif isinstance(item, ClosedAccount):
            self._tally.erased.add(Erased("", account_hash(*item, self._pseudonyms)))
        elif isinstance(item, Alias):
            if self._erasures.listings:
                self._tally.erased |= self._erasures.listed_as_any(item, self._pseudonyms)
        elif isinstance(item, Undated):
            self._tally.undated += 1
        elif isinstance(item, Damaged):
            self._tally.dropped["damaged"] += 1
            if len(self._tally.damaged) < LISTED_DAMAGE:
                self._tally.damaged.append((line, str(item)))

    def _add_batch(self, posts: list[Post]) -> None:
        if not posts:
            return
        fields = zip(Post.__struct_fields__, zip(*map(astuple, posts), strict=True), strict=True)
        columns = {name: _column(values, STAGED_POSTS.field(name).type) for name, values in fields}
        length = pc.binary_length(columns["text"])
        mark = pc.coalesce(columns["created_at"].cast(pa.int64()), length.cast(pa.int64()))
        batch = pa.table({**columns, "length": length, "mark": mark}, STAGED_POSTS)
        self._batches.append(batch)
        self._bytes += batch.nbytes
        if self._bytes >= _CHUNK_BYTES:
            self._write_chunk()

    def _write_posts(self, posts: pa.Table) -> None:
        self._tally.chunks[self._chunk] = len(posts)
        self._tally.kinds |= kinds_found(posts, len(self._keep))
        self._staging.write_posts(self._chunk, posts)

    def _without_opt_outs(self, posts: pa.Table) -> pa.Table:
        """Before the filters, which may drop the one post that shows a listed handle."""
        listed = self._erasures.listed_among(posts, self._pseudonyms)
        self._tally.erased |= listed
        return Erasures(accounts=frozenset(listed)).apply(
            posts, self._pseudonyms, self._tally.dropped
        )

    def _write_chunk(self) -> None:
        if self._batches:
            posts = self._without_opt_outs(pa.concat_tables(self._batches))
            posts = self._filters.apply(posts, self._tally.dropped)
            if len(posts):
                self._write_posts(posts)
        if rows := [(*user[:2], *value) for user in self._labels for value in user.values]:
            claims = pa.table(list(map(list, zip(*rows, strict=True))), schema=LABEL_CLAIMS)
            if self._pseudonyms:
                claims = self._pseudonyms.replace(claims, "user_id")
            self._staging.write_labels(self._chunk, claims)
            self._tally.has_labels = True
        self._batches, self._bytes, self._labels = [], 0, set()
        self._chunk = self._chunk._replace(number=self._chunk.number + 1)


def _column(values: tuple[Any, ...], type_: pa.DataType) -> pa.Array:
    # Half of the columns usually hold one value throughout.
    if values[0] is values[-1] and values.count(values[0]) == len(values):
        return pa.repeat(pa.scalar(values[0], type_), len(values))
    return pa.array(values, type_)
