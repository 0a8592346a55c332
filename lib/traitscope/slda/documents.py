"""Posts as flat arrays of term numbers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from traitscope.lists import Lists


class Documents(Lists):
    """A list of terms for each post."""

    @property
    def terms(self) -> NDArray[np.int32]:
        return self.values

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
