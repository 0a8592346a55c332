"""The work folder, where posts wait in chunks between the two passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from traitscope.storage import Location

# The fields of `records.Post`, and the length of the text, which a deletion lacks.
STAGED_POSTS = pa.schema(
    [
        *((name, pa.string()) for name in ("platform", "kind", "post_id", "user_id")),
        ("created_at", pa.timestamp("us", tz="UTC")),
        *((name, pa.string()) for name in ("text", "community", "handle")),
        ("version", pa.int64()),
        ("id_is_made_up", pa.bool_()),
        ("length", pa.int32()),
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

    def write_posts(self, chunk: Chunk, posts: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, posts.schema) as writer:
            writer.write_table(posts)
        (self.posts / _path(chunk)).write_bytes(sink.getvalue())

    def read_posts(self, chunk: Chunk, columns: Sequence[str] = ()) -> pa.Table:
        """Those columns, or else all."""
        fields = list(map(STAGED_POSTS.get_field_index, columns))
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        with (self.posts / _path(chunk)).open() as file:
            return pa.ipc.open_file(file, options=options).read_all()

    def write_labels(self, chunk: Chunk, claims: pa.Table) -> None:
        write_parquet(self.labels / _path(chunk, ".parquet"), claims)

    def discard(self, source: int) -> None:
        for file in (*self.posts.children(), *self.labels.children()):
            if file.name.startswith(f"{source}-"):
                file.delete()


def write_parquet(file: Location, table: pa.Table) -> None:
    sink = pa.BufferOutputStream()
    repetitive = [name for name in table.column_names if name not in ("post_id", "text")]
    # Statistics of the other columns would only copy posts into the file's footer.
    pq.write_table(table, sink, use_dictionary=repetitive, write_statistics=["created_at"])
    file.write_bytes(sink.getvalue())


def _path(chunk: Chunk, ending: str = "") -> str:
    return f"{chunk.source}-{chunk.piece}-{chunk.number}{ending}"
