"""Posts as flat arrays of term numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Documents:
    """Post `d` has the terms `terms[offsets[d] : offsets[d + 1]]`."""

    terms: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def from_arrow(cls, lists: pa.Array) -> Documents:
        lengths = pc.list_value_length(lists).to_numpy()
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        return cls(np.array(lists.flatten(), np.int32), offsets)

    def to_arrow(self) -> pa.ListArray:
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.terms)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def keeping(self, is_kept: NDArray[np.bool_]) -> Documents:
        """The same posts with only some of their tokens."""
        kept_before = np.concatenate([[0], np.cumsum(is_kept, dtype=np.int64)])
        return Documents(self.terms[is_kept], kept_before[self.offsets])

    def without_repeats(self) -> Documents:
        """The same posts with each of their terms once, in the terms' order."""
        matrix = self.presence(int(self.terms.max(initial=0)) + 1)
        return Documents(matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64))

    def presence(self, n_terms: int) -> csr_array:
        """A posts-by-terms matrix with a one wherever the post has the term."""
        ones = np.ones(len(self.terms), np.int64)
        matrix = csr_array((ones, self.terms, self.offsets), (len(self), n_terms), copy=True)
        matrix.sum_duplicates()
        matrix.data[:] = 1
        return matrix
