"""Sums that are the same in any order: whole multiples of a small unit, in sparse rows."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from traitscope.errors import TraitscopeError

UNITS = 1e7
_LARGEST = 9e11
# A stored row is its entries that are not zero, one after another.
_ENTRY = np.dtype([("column", "<i4"), ("value", "<i8")])


def in_units(values: NDArray[Any]) -> NDArray[np.int64]:
    _require_room(values)
    return np.floor(values * UNITS + 0.5).astype(np.int64)


def exact_rows(numbers: Any) -> csr_array:
    """From a dense or a sparse matrix."""
    if isinstance(numbers, np.ndarray):
        # SciPy would search it for zeros, which takes longer than to keep them.
        rows, width = numbers.shape
        places = np.tile(np.arange(width, dtype=np.int32), rows), np.arange(rows + 1) * width
        return csr_array((in_units(numbers.astype(float).ravel()), *places), numbers.shape)
    sparse = csr_array(numbers, dtype=float)
    return csr_array((in_units(sparse.data), sparse.indices, sparse.indptr), sparse.shape)


def add_up(rows: csr_array, groups: NDArray[np.integer], n_groups: int) -> csr_array:
    """A row for each group, given each row's."""
    members = csr_array(
        (np.ones(len(groups), np.int64), (groups, np.arange(len(groups)))), (n_groups, len(groups))
    )
    if rows.nnz and float(np.abs(rows.data).max()) * len(groups) > _LARGEST * UNITS:
        _require_room((members @ rows.astype(float)).data / UNITS)
    return members @ rows


def pack(rows: csr_array) -> pa.Array:
    """A binary value for each row."""
    entries = np.empty(rows.nnz, _ENTRY)
    entries["column"], entries["value"] = rows.indices, rows.data
    offsets = rows.indptr.astype(np.int64) * _ENTRY.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(entries.view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), rows.shape[0], buffers).cast(pa.binary())


def unpack(packed: pa.Array, width: int) -> csr_array:
    _, offsets, content = packed.cast(pa.large_binary()).buffers()
    if not (len(packed) and content):
        return csr_array((len(packed), width), dtype=np.int64)
    ends = np.frombuffer(offsets, np.int64)[packed.offset :][: len(packed) + 1]
    entries = np.frombuffer(content, np.uint8)[ends[0] : ends[-1]].view(_ENTRY)
    places = entries["column"].copy(), (ends - ends[0]) // _ENTRY.itemsize
    return csr_array((entries["value"].copy(), *places), (len(packed), width))


def _require_room(values: NDArray[Any]) -> None:
    if values.size and not np.abs(values).max() < _LARGEST:
        raise TraitscopeError(
            f"A scorer's counts must be finite, and a user's sums under {_LARGEST:.0e}. "
            "Scale them down."
        )
