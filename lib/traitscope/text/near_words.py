"""The words of a list that lie one edit from another, by the hashes of all its edits.

SymSpell's index would take seconds to build in each worker.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from traitscope.lists import offsets_of
from traitscope.performance import compiled, inlined

Letters = NDArray[np.uint32]
Hashes = NDArray[np.uint64]

# A word's hash has its letters for digits in this base, so that an edit's takes a few steps.
_BASE = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 20
_A, _Z = ord("a"), ord("z")


class NearWords:
    def __init__(self, words: Sequence[str]) -> None:
        assert len(words) < 2**_SLOT_BITS // 2
        self._words = words
        self._table = _table_of(_letters("".join(words)), offsets_of(list(map(len, words))))

    def first(self, word: str) -> str | None:
        """The earliest with a letter lost, two swapped, or one from a to z added or put for it."""
        number = _first(_letters(word), *self._table)
        return self._words[number] if number < len(self._words) else None


def _letters(text: str) -> Letters:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


@inlined
def _slot(hashed: np.uint64) -> np.int64:
    return np.int64((hashed ^ hashed >> np.uint64(32)) * _BASE >> np.uint64(64 - _SLOT_BITS))


@compiled
def _table_of(letters: Letters, bounds: NDArray[np.int64]) -> tuple[Hashes, NDArray[np.int32]]:
    """Each word's hash, and slots with the words' numbers. Their count marks a free one."""
    hashes = np.zeros(len(bounds) - 1, np.uint64)
    slots = np.full(2**_SLOT_BITS, len(hashes), np.int32)
    for number in range(len(hashes)):
        for at in range(bounds[number], bounds[number + 1]):
            hashes[number] = hashes[number] * _BASE + letters[at]
        slot = _slot(hashes[number])
        while slots[slot] < len(hashes):
            slot = (slot + 1) % len(slots)
        slots[slot] = number
    return hashes, slots


@compiled
def _first(word: Letters, hashes: Hashes, slots: NDArray[np.int32]) -> int:
    # For each place, the hash of the letters from there on, and the base to their number.
    tails, powers = np.zeros(len(word) + 1, np.uint64), np.ones(len(word) + 1, np.uint64)
    for at in range(len(word) - 1, -1, -1):
        tails[at], powers[at] = word[at] * powers[at + 1] + tails[at + 1], powers[at + 1] * _BASE
    edits, found, head = np.empty(54 * len(tails), np.uint64), 0, np.uint64(0)
    for at in range(len(tails)):
        for letter in range(np.uint64(_A), np.uint64(_Z + 1)):
            for rest in range(at, min(at + 2, len(tails))):
                edits[found] = (head * _BASE + letter) * powers[rest] + tails[rest]
                found += 1
        if at + 1 < len(word):
            swapped = (head * _BASE + word[at + 1]) * _BASE + word[at]
            edits[found] = swapped * powers[at + 2] + tails[at + 2]
            found += 1
        if at < len(word):
            edits[found], head = head * powers[at + 1] + tails[at + 1], head * _BASE + word[at]
            found += 1
    first = len(hashes)
    for edit in range(found):
        slot = _slot(edits[edit])
        while slots[slot] < len(hashes):
            if hashes[slots[slot]] == edits[edit]:
                first = min(first, slots[slot])
            slot = (slot + 1) % len(slots)
    return first
