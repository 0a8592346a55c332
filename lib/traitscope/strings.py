"""Numbers for distinct strings, and a cache for functions of whole columns of them."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from traitscope.performance import compiled, inlined
from traitscope.simd import prefetch

Bytes = NDArray[np.uint8]
Places = NDArray[np.int64]
Words = NDArray[np.uint64]

# Strings are read eight bytes at a time, so their buffers go on for as many.
_WORD = 8
_ADDED_AT_ONCE = 2**15
# A slot is sent for this many strings early, since a large table does not fit the cache.
_AHEAD = 12
# So few results are gone again before Python looks for garbage, which took longer than the work.
_OBJECTS_AT_ONCE = 512
_MIXER = 0x9E3779B97F4A7C15
_MOST_REMEMBERED, _MOST_BYTES = 2**19, 2**26


def content_of(strings: pa.Array | pa.ChunkedArray) -> tuple[Bytes, Places]:
    """The bytes end to end, and where each string starts and the last ends. Null is empty."""
    whole = strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings
    whole = whole.cast(pa.large_binary())
    _, offsets, content = (whole.fill_null(b"") if whole.null_count else whole).buffers()
    first = 0 if whole.null_count else whole.offset
    bounds = np.frombuffer(offsets or bytes(8), np.int64)[first : first + len(whole) + 1]
    padded = np.zeros(bounds[-1] - bounds[0] + _WORD, np.uint8)
    padded[:-_WORD] = np.frombuffer(content or b"", np.uint8)[bounds[0] : bounds[-1]]
    return padded, bounds - bounds[0]


class StringTable:
    """Numbers strings from 0 as they first come. Arrow's hashing takes four times as long."""

    def __init__(self) -> None:
        self.size = 0
        # Open addressing. A row has a string's key, which is never 0, and its number.
        self._slots = np.zeros((2, 2), np.uint64)
        self._content, self._bounds = np.zeros(_WORD, np.uint8), np.zeros(1, np.int64)

    def numbers(self, content: Bytes, starts: Places, ends: Places) -> NDArray[np.int32]:
        """Of those stretches, in their order, of what `content_of` gave."""
        found = np.empty(len(starts), np.int32)
        for at in range(0, len(starts), _ADDED_AT_ONCE):
            part = slice(at, at + _ADDED_AT_ONCE)
            self._make_room(len(found[part]), int(ends[part][-1] - starts[at]))
            table = self._slots, self._content, _words(self._content), self._bounds, self.size
            self.size = _add(
                *table, content, _words(content), starts[part], ends[part], found[part]
            )
        return found

    def strings(self, first: int = 0) -> pa.Array:
        """Those from that number on."""
        bounds = self._bounds[first : self.size + 1]
        buffers = bounds - bounds[0], self._content[bounds[0] : bounds[-1]].copy()
        made = pa.LargeStringArray.from_buffers(len(bounds) - 1, *map(pa.py_buffer, buffers))
        return made.cast(pa.string())

    @property
    def nbytes(self) -> int:
        return int(self._bounds[self.size])

    def _make_room(self, strings: int, n_bytes: int) -> None:
        most = self.size + strings
        if 3 * most > 2 * len(self._slots):
            self._slots = _in_more_slots(self._slots, 2 ** (2 * most).bit_length())
        self._content = _at_least(self._content, self.nbytes + n_bytes + _WORD)
        self._bounds = _at_least(self._bounds, most + 1)


class Remembered:
    """Calls a function of a column of strings only on those that it has not yet been given.

    Its result for a string must not depend on the others. It forgets all once it holds too many.
    """

    def __init__(self, function: Callable[[pa.Array], pa.Array]) -> None:
        self._function, self._known = function, deque[tuple[StringTable, pa.Array]]()

    @classmethod
    def each(cls, function: Callable[[str], Any], type_: pa.DataType) -> Self:
        """For a function of one string."""
        return cls(partial(on_each, function, type_))

    def __call__(self, strings: pa.Array) -> pa.Array:
        # Taken out meanwhile, so that neither another thread nor an error meets half of it.
        try:
            table, results = self._known.pop()
        except IndexError:
            table, results = StringTable(), None
        before, (content, bounds) = table.size, content_of(strings)
        numbers = table.numbers(content, bounds[:-1], bounds[1:])
        if results is None or table.size > before:
            new = self._function(table.strings(before))
            results = new if results is None else pa.concat_arrays([results, new])
        if table.size <= _MOST_REMEMBERED and table.nbytes + results.nbytes <= _MOST_BYTES:
            self._known.append((table, results))
        return results.take(numbers)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function,)


def on_each(function: Callable[[str], Any], type_: pa.DataType, strings: pa.Array) -> pa.Array:
    parts = (
        strings[at : at + _OBJECTS_AT_ONCE] for at in range(0, len(strings) + 1, _OBJECTS_AT_ONCE)
    )
    return pa.concat_arrays(
        [pa.array(list(map(function, part.to_pylist())), type_) for part in parts]
    )


def _words(content: Bytes) -> Words:
    """The eight bytes from each place on, as one number."""
    return np.ndarray((len(content) - _WORD + 1,), "<u8", content.data, strides=(1,))


def _at_least(array: NDArray[Any], size: int) -> NDArray[Any]:
    return array if len(array) >= size else np.pad(array, (0, 2 * size - len(array)))


@inlined
def _first_bytes(word: np.uint64, count: int) -> np.uint64:
    return word if count >= _WORD else word & (np.uint64(1) << np.uint64(8 * count)) - np.uint64(1)


@inlined
def _key(words: Words, start: int, length: int) -> np.uint64:
    """A short string and its length, which then need no comparing, or else a hash."""
    if length < _WORD:
        return _first_bytes(words[start], length) | np.uint64(length + 1) << np.uint64(56)
    key = np.uint64(length)
    for at in range(0, length, _WORD):
        key = (key ^ _first_bytes(words[start + at], length - at)) * np.uint64(_MIXER)
        key ^= key >> np.uint64(29)
    return key | np.uint64(1) << np.uint64(63)


@inlined
def _first_slot(key: np.uint64, n_slots: int) -> np.int64:
    mixed = (key ^ key >> np.uint64(32)) * np.uint64(_MIXER)
    return np.int64(mixed >> np.uint64(32)) & n_slots - 1


@compiled
def _in_more_slots(slots: Words, number: int) -> Words:
    larger = np.zeros((number, 2), np.uint64)
    for row in range(len(slots)):
        if slots[row, 0]:
            slot = _first_slot(slots[row, 0], number)
            while larger[slot, 0]:
                slot = slot + 1 & number - 1
            larger[slot, 0], larger[slot, 1] = slots[row, 0], slots[row, 1]
    return larger


@compiled
def _add(
    slots: Words,
    kept: Bytes,
    kept_words: Words,
    bounds: Places,
    size: int,
    content: Bytes,
    words: Words,
    starts: Places,
    ends: Places,
    found: NDArray[np.int32],
) -> int:
    """Fills in `found`, and returns the table's new size."""
    keys = np.zeros(len(starts) + _AHEAD, np.uint64)
    for row in range(len(starts)):
        keys[row] = _key(words, starts[row], ends[row] - starts[row])
    for row in range(len(starts)):
        prefetch(slots, _first_slot(keys[row + _AHEAD], len(slots)), 2)
        start, length, key = starts[row], ends[row] - starts[row], keys[row]
        slot = _first_slot(key, len(slots))
        while slots[slot, 0]:
            if slots[slot, 0] == key:
                if length < _WORD:
                    break
                first = bounds[slots[slot, 1]]
                is_same = bounds[np.int64(slots[slot, 1]) + 1] - first == length
                for at in range(0, length if is_same else 0, _WORD):
                    differing = kept_words[first + at] ^ words[start + at]
                    is_same &= _first_bytes(differing, length - at) == 0
                if is_same:
                    break
            slot = slot + 1 & len(slots) - 1
        if not slots[slot, 0]:
            slots[slot, 0], slots[slot, 1] = key, size
            for at in range(length):
                kept[bounds[size] + at] = content[start + at]
            bounds[size + 1] = bounds[size] + length
            size += 1
        found[row] = slots[slot, 1]
    return size
