"""The first pass: one piece of a file becomes chunks of posts as they were found."""

from collections import Counter
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from traitscope.sources.corpora import KaggleMbti
from traitscope.sources.filters import Filters
from traitscope.sources.pseudonyms import Pseudonyms
from traitscope.sources.recognition import Source
from traitscope.sources.records import ClosedAccount, Damaged, Labels, Post, Refused, Span
from traitscope.sources.settings import MEBIBYTE
from traitscope.storage import Location

_POSTS = pa.schema(
    [
        *((name, pa.string()) for name in ("platform", "kind", "post_id", "user_id")),
        ("created_at", pa.timestamp("us", tz="UTC")),
        *((name, pa.string()) for name in ("text", "community", "handle")),
        ("version", pa.int64()),
        ("id_is_made_up", pa.bool_()),
    ]
)
# What it takes to settle which copy of a post counts, so that no text has to be shuffled.
KEYS = pa.schema(
    [
        *(_POSTS.field(name) for name in ("platform", "kind", "post_id", "user_id")),
        *(_POSTS.field(name) for name in ("version", "id_is_made_up")),
        *((name, pa.int32()) for name in ("length", "source", "piece", "chunk", "row")),
    ]
)
LABELS = pa.schema(
    [*((name, pa.string()) for name in ("platform", "user_id", "name")), ("value", pa.float64())]
)
LISTED_DAMAGE = 1000
_CHUNK_POSTS = 100_000
_CHUNK_CHARACTERS = 16 * MEBIBYTE


@dataclass(frozen=True)
class Piece:
    """What one task reads. `index` is the source's place among all, and `number` the piece's."""

    source: Source
    index: int
    number: int
    span: Span


@dataclass
class Tally:
    """What became of a piece. Its lines count from the start of the piece."""

    lines: int = 0
    records: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    damaged: list[tuple[int, str]] = field(default_factory=list)
    refusal: Refused | None = None
    # The number of posts in each chunk, deletions aside.
    chunks: list[int] = field(default_factory=list)
    has_labels: bool = False
    closed_accounts: set[str] = field(default_factory=set)

    def count_damage(self, damage: Damaged, line: int) -> None:
        self.dropped["damaged"] += 1
        if len(self.damaged) < LISTED_DAMAGE:
            self.damaged.append((line, str(damage)))


@dataclass(frozen=True)
class Staging:
    """A work folder. Names follow from the input alone, so a retried task repeats its writes."""

    folder: Location
    filters: Filters
    pseudonyms: Pseudonyms | None

    def file(self, table: str, index: int, number: int, chunk: int) -> Location:
        return self.folder / table / str(index) / f"{number}-{chunk}"

    def discard(self, index: int) -> None:
        """Remove what was staged of a source."""
        for table in ("posts", "keys", "labels"):
            (self.folder / table / str(index)).delete()

    def stage(self, piece: Piece) -> Tally:
        tally, reader = Tally(), piece.source.format
        posts: list[Post] = []
        labels: set[Labels] = set()
        line = characters = 0
        is_numbered = isinstance(reader, KaggleMbti)
        for line, record in piece.source.container.records(piece.span):
            if record is None:
                if reader.blank_line:
                    tally.dropped[reader.blank_line] += 1
                continue
            if is_numbered:
                reader.rows_read = tally.records  # type: ignore[attr-defined]
            tally.records += 1
            try:
                if isinstance(record, Exception):
                    raise record
                for item in reader.read(record):
                    if type(item) is Post:
                        posts.append(item)
                        characters += len(item.text or "")
                    elif isinstance(item, str):
                        tally.dropped[item] += 1
                    elif isinstance(item, Labels):
                        labels.add(item)
                    elif isinstance(item, ClosedAccount):
                        tally.closed_accounts.add(item.user_id)
                    elif isinstance(item, Damaged):
                        tally.count_damage(item, line)
            except Damaged as damage:
                tally.count_damage(damage, line)
            except Refused as refusal:
                tally.refusal = refusal
                break
            if len(posts) + len(labels) >= _CHUNK_POSTS or characters >= _CHUNK_CHARACTERS:
                self._write_chunk(piece, posts, labels, tally)
                posts, labels, characters = [], set(), 0
        tally.lines = line
        self._write_chunk(piece, posts, labels, tally)
        return tally

    def _write_chunk(
        self, piece: Piece, posts: list[Post], labels: set[Labels], tally: Tally
    ) -> None:
        place = (piece.index, piece.number, len(tally.chunks))
        columns = [pa.array(list(map(attrgetter(f.name), posts)), f.type) for f in _POSTS]
        table = self.filters.apply(pa.table(columns, schema=_POSTS), tally.dropped)
        tally.chunks.append(len(table) - table["text"].null_count)
        if len(table):
            self.file("posts", *place).write_bytes(_as_arrow(table))
            self.file("keys", *place).write_bytes(as_parquet(_keys(table, place)))
        if rows := [(*user[:2], *value) for user in labels for value in user.values]:
            table = pa.table(list(map(list, zip(*rows, strict=True))), schema=LABELS)
            if self.pseudonyms:
                table = self.pseudonyms.replace(table, "user_id")
            self.file("labels", *place).write_bytes(as_parquet(table))
            tally.has_labels = True


def _keys(posts: pa.Table, place: tuple[int, int, int]) -> pa.Table:
    numbers = [np.full(len(posts), number, np.int32) for number in place]
    rows = np.arange(len(posts), dtype=np.int32)
    columns = [*posts.select(KEYS.names[:6]).columns, pc.binary_length(posts["text"])]
    return pa.table([*columns, *numbers, rows], schema=KEYS)


def _as_arrow(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_file(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue()


def as_parquet(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    repetitive = [name for name in table.column_names if name not in ("post_id", "text", "row")]
    # Statistics would only copy posts into the file's footer.
    pq.write_table(table, sink, use_dictionary=repetitive, write_statistics=["created_at"])
    return sink.getvalue()
