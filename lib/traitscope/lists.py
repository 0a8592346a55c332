"""Many short lists of numbers in two arrays, so that no list needs a Python object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Lists:
    """List `i` is `values[offsets[i] : offsets[i + 1]]`, and `offsets` start at 0."""

    values: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, lists: Sequence[np.ndarray]) -> Self:
        values = np.concatenate([np.zeros(0, np.int32), *lists], dtype=np.int32)
        return cls(values, offsets_of(list(map(len, lists))))

    @classmethod
    def together(cls, parts: Sequence["Lists"]) -> Self:
        lengths = np.concatenate([np.zeros(0, np.int64), *(part.lengths for part in parts)])
        return cls(cls.of([part.values for part in parts]).values, offsets_of(lengths))

    @classmethod
    def from_arrow(cls, lists: pa.Array) -> Self:
        return cls(np.array(lists.flatten(), np.int32), offsets_of(lists.value_lengths()))

    def to_arrow(self) -> pa.ListArray:
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.values)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        return (self.values[start:end] for start, end in pairwise(self.offsets.tolist()))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> NDArray[np.int64]:
        """The number of each value's list."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def between(self, start: int, end: int) -> Self:
        """A run of the lists, whose values are not copied."""
        offsets = self.offsets[start : end + 1]
        return type(self)(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, numbers: NDArray[np.integer]) -> Self:
        lists = pa.LargeListArray.from_arrays(self.offsets, self.values)
        return self.from_arrow(lists.take(numbers))

    def keeping(self, is_kept: NDArray[np.bool_]) -> Self:
        """The same lists with only some of their values."""
        places = np.flatnonzero(is_kept)
        return type(self)(self.values[places], places.searchsorted(self.offsets))

    def distinct(self) -> tuple[Self, NDArray[np.int32]]:
        """The lists without repeats, and the place of each among those."""
        buffers = [None, pa.py_buffer(self.offsets * 4), pa.py_buffer(self.values)]
        coded = pa.Array.from_buffers(pa.large_binary(), len(self), buffers).dictionary_encode()
        places = coded.indices.to_numpy()
        if len(coded.dictionary) == len(self):
            return self, places
        return self.take(np.unique(places, return_index=True)[1]), places


def offsets_of(lengths: ArrayLike) -> NDArray[np.int64]:
    """Where stretches of those lengths start when laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
