"""The work folder, where posts wait in chunks between the two passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from traitscope.store.arrow_tables import read_arrow, write_arrow, write_parquet
from traitscope.store.location import Location

# The fields of `records.Post`, and the `length` and `mark` that `duplicates.py` compares.
STAGED_POSTS = pa.schema(
    [
        *((name, pa.string()) for name in ("platform", "kind", "post_id", "user_id")),
        ("created_at", pa.timestamp("us", tz="UTC")),
        *((name, pa.string()) for name in ("text", "community", "handle")),
        ("version", pa.int64()),
        ("id_is_made_up", pa.bool_()),
        ("kept", pa.list_(pa.string())),
        ("length", pa.int32()),
        ("mark", pa.int64()),
    ]
)
LABEL_CLAIMS = pa.schema(
    [*((name, pa.string()) for name in ("platform", "user_id", "name")), ("value", pa.float64())]
)


class Chunk(NamedTuple):
    """Numbers that follow from the input alone, so that a retried task repeats its writes."""

    source: int
    piece: int
    number: int


@dataclass(frozen=True)
class Staging:
    folder: Location

    @property
    def posts(self) -> Location:
        return self.folder / "posts"

    @property
    def labels(self) -> Location:
        return self.folder / "labels"

    @property
    def names(self) -> Location:
        return self.folder / "names"

    @property
    def stretches(self) -> Location:
        return self.folder / "stretches"

    def write_names(self, chunk: Chunk, names: pa.Table) -> None:
        write_parquet(self.names / _path(chunk, ".parquet"), names)

    def write_posts(self, chunk: Chunk, posts: pa.Table) -> None:
        write_arrow(self.posts / _path(chunk), posts)

    def read_posts(self, chunk: Chunk, columns: Sequence[str] = ()) -> pa.Table:
        """Those columns, or else all."""
        places = list(map(STAGED_POSTS.get_field_index, columns))
        return read_arrow(self.posts / _path(chunk), places)

    def write_labels(self, chunk: Chunk, claims: pa.Table) -> None:
        write_parquet(self.labels / _path(chunk, ".parquet"), claims)

    def discard(self, source: int) -> None:
        for file in (*self.posts.children(), *self.labels.children()):
            if file.name.startswith(f"{source}-"):
                file.delete()


def _path(chunk: Chunk, ending: str = "") -> str:
    return f"{chunk.source}-{chunk.piece}-{chunk.number}{ending}"
