"""Python's work on a column, done once for each distinct value."""

from collections.abc import Callable

import pyarrow as pa


def each_distinct(
    column: pa.ChunkedArray, function: Callable[[str], object], type_: pa.DataType
) -> pa.Array:
    """Null where the column is."""
    coded = column.combine_chunks().dictionary_encode()
    return pa.array(map(function, coded.dictionary.to_pylist()), type_).take(coded.indices)
