"""Arrow tables as tasks hash them, part them for a shuffle and keep them between passes."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from traitscope.store.location import Location

_HASHED_AT_ONCE = 2**16
# In zstd, posts take a third less room and under half the time to read. Some builds of R lack it.
RESULT_CODEC, WORKING_CODEC = "snappy", "zstd"
_SELDOM_REPEATED = ("post_id", "text", "hash", "sums")


def hashes(strings: pa.Array | pa.ChunkedArray) -> NDArray[np.uint64]:
    """The same in every process. Python objects are made for only a few strings at a time."""
    starts = range(0, len(strings) + 1, _HASHED_AT_ONCE)
    parts = (strings[at : at + _HASHED_AT_ONCE] for at in starts)
    return np.concatenate(
        [pd.util.hash_array(np.asarray(part), categorize=False) for part in parts]
    )


def parted(table: pa.Table, buckets: NDArray[np.integer]) -> Iterator[tuple[int, pa.Table]]:
    """Each bucket's number with a copy of its rows, given the bucket of each row."""
    for bucket, rows in pd.Series(buckets).groupby(buckets).indices.items():
        yield int(bucket), table.take(rows)


def joined(rows: pa.Table, others: pa.Table, key: list[str], how: str = "inner") -> pa.Table:
    """On the task's own core. `others` should be the smaller, and the order is not kept."""
    # Only the keys are joined, since Arrow would copy all the texts, and refuses lists.
    left, right = (
        table.select(key).append_column(side, pa.array(np.arange(len(table))))
        for side, table in {"left": rows, "right": others}.items()
    )
    pairs = left.join(right, key, join_type=how, use_threads=False)
    rows = rows.take(pairs["left"])
    for name in others.drop_columns(key).column_names if "right" in pairs.column_names else ():
        rows = rows.append_column(name, others[name].take(pairs["right"]))
    return rows


def with_columns(
    rows: pa.RecordBatch, columns: Mapping[str, pa.Array] | pa.Table
) -> pa.RecordBatch:
    """With those columns added, or put in the place of their namesakes."""
    if isinstance(columns, pa.Table):
        columns = {name: columns[name].combine_chunks() for name in columns.column_names}
    present = dict(zip(rows.schema.names, rows.columns, strict=True))
    return pa.RecordBatch.from_pydict(present | dict(columns))


def write_arrow(file: Location, table: pa.Table) -> None:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    file.write_bytes(sink.getvalue())


def read_arrow(file: Location, columns: Sequence[int] = ()) -> pa.Table:
    """The columns at those places, or else all."""
    options = pa.ipc.IpcReadOptions(included_fields=list(columns), use_threads=False)
    with file.open() as source:
        return pa.ipc.open_file(source, options=options).read_all()


def parquet_files(folder: Location) -> list[Location]:
    return [file for file in folder.children() if file.name.endswith(".parquet")]


def write_parquet(file: Location, table: pa.Table, codec: str = RESULT_CODEC) -> None:
    sink = pa.BufferOutputStream()
    with parquet_writer(sink, table.schema, codec) as writer:
        writer.write_table(table)
    file.write_bytes(sink.getvalue())


def parquet_writer(
    sink: pa.NativeFile, schema: pa.Schema, codec: str = RESULT_CODEC
) -> pq.ParquetWriter:
    # A dictionary of fractions takes twice as long to write, and saves little.
    repetitive = [
        field.name
        for field in schema
        if field.name not in _SELDOM_REPEATED and not pa.types.is_floating(field.type)
    ]
    # Statistics of the other columns would only copy posts into the file's footer.
    return pq.ParquetWriter(
        sink, schema, compression=codec, use_dictionary=repetitive, write_statistics=["created_at"]
    )


def each_distinct(
    column: pa.ChunkedArray, function: Callable[[str], object], type_: pa.DataType
) -> pa.Array:
    """Null where the column is."""
    coded = column.combine_chunks().dictionary_encode()
    return pa.array(map(function, coded.dictionary.to_pylist()), type_).take(coded.indices)


def changed_where(
    texts: pa.Array, is_marked: pa.Array, change: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    """Finding a pattern is far quicker than replacing it, and few posts hold any one."""
    if not pc.any(is_marked).as_py():
        return texts
    return pc.replace_with_mask(texts, is_marked, change(texts.filter(is_marked)))
