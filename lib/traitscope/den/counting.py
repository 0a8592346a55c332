"""The linear branch's counts of words and categories, for several users and all their views."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from traitscope.lists import Lists
from traitscope.performance import compiled, inlined, vectorised
from traitscope.simd import count_bits, load, store

Floats = NDArray[np.float32]
Numbers = NDArray[np.int32]
Places = NDArray[np.int64]

# Words are kept only as buckets of a hash, each shared by countless strings, and only if several
# users wrote them: a model holds no name or rare string of its training data.
WORD_BUCKETS = 2**20
# Pairs of neighbouring words have the buckets after those.
_PAIR_BITS = 24
ALL_BUCKETS = WORD_BUCKETS + 2**_PAIR_BITS
# An index of a model's buckets has an entry for this many.
_INDEX_STEP = 32
_DAMPED = np.append(0, 1 + np.log(np.arange(1, 1024))).astype(np.float32)
# Views are counted this many at a time.
_LANES = 8


def buckets_of(hashes: Lists, *, with_pairs: bool) -> Lists:
    """For each post, those of its words and of their pairs."""
    return Lists(*_buckets(hashes.values, hashes.offsets, with_pairs))


class KnownBuckets:
    """Finds a bucket among sorted ones in one step, and without a branch to mispredict."""

    def __init__(self, buckets: Numbers) -> None:
        # An entry has a bit for each of its buckets, and how many known ones come before them.
        self._index = np.zeros((ALL_BUCKETS // _INDEX_STEP, 2), np.uint32)
        entries, bits = np.divmod(buckets, _INDEX_STEP)
        np.bitwise_or.at(self._index[:, 0], entries, np.uint32(1) << bits.astype(np.uint32))
        self._index[1:, 1] = np.bincount(entries, minlength=len(self._index)).cumsum()[:-1]

    def columns(self, buckets: Lists) -> Lists:
        """The place of each among the known ones. The others are left out."""
        return Lists(*_columns(buckets.values, buckets.offsets, self._index))


def tf_idf(
    columns: Lists, users: Places, views: np.ndarray, idf: Floats, n_words: int, pair_weight: float
) -> tuple[Lists, Floats]:
    """Each user's distinct columns, and for each of those its damped count in each view, by `idf`.

    User `u` has the posts from `users[u]` to the next. In a view, the first `n_words` columns have
    the length 1, and the others `pair_weight`.
    """
    padded = np.zeros((len(views), views.shape[1] + -views.shape[1] % _LANES), np.float32)
    padded[:, : views.shape[1]] = views
    distinct, ends, table = _tf_idf(
        columns.values, columns.offsets, users, padded, idf, n_words, pair_weight
    )
    return Lists(distinct, ends), table[:, : views.shape[1]]


def category_counts(terms: Lists, categories: Lists, width: int) -> Floats:
    """Posts x that many categories, given the `categories` of each of the dictionary's terms."""
    return _category_counts(
        terms.values, terms.offsets, categories.values, categories.offsets, width
    )


@compiled
def _buckets(hashes: Numbers, offsets: Places, with_pairs: bool) -> tuple[Numbers, Places]:
    buckets, ends, found = np.empty(2 * len(hashes), np.int32), np.zeros_like(offsets), 0
    for post in range(len(offsets) - 1):
        both = np.uint64(0)
        for at in range(offsets[post], offsets[post + 1]):
            buckets[found] = hashes[at] & WORD_BUCKETS - 1
            # Fibonacci hashing of the two hashes side by side.
            both = both << np.uint64(32) | np.uint64(np.uint32(hashes[at]))
            pair = np.int64(both * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _PAIR_BITS))
            buckets[found + 1] = WORD_BUCKETS + pair
            found += 2 if with_pairs and at > offsets[post] else 1
        ends[post + 1] = found
    return buckets[:found], ends


@compiled
def _columns(
    buckets: Numbers, offsets: Places, index: NDArray[np.uint32]
) -> tuple[Numbers, Places]:
    # All entries are fetched first, so that they come from memory side by side.
    entries = np.empty((len(buckets), 2), np.uint32)
    for at in range(len(buckets)):
        entry = np.uint32(buckets[at]) // np.uint32(_INDEX_STEP)
        entries[at, 0], entries[at, 1] = index[entry, 0], index[entry, 1]
    columns, ends, found = np.empty_like(buckets), np.zeros_like(offsets), np.uint64(0)
    for post in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[post]), np.uint64(offsets[post + 1])):
            bits, bit = np.uint64(entries[at, 0]), np.uint64(buckets[at] & _INDEX_STEP - 1)
            earlier = bits & (np.uint64(1) << bit) - np.uint64(1)
            columns[found] = entries[at, 1] + count_bits(earlier)
            found += bits >> bit & np.uint64(1)
        ends[post + 1] = found
    return columns[:found], ends


@vectorised
def _tf_idf(
    columns: Numbers,
    offsets: Places,
    users: Places,
    views: Floats,
    idf: Floats,
    n_words: int,
    pair_weight: float,
) -> tuple[Numbers, Places, Floats]:
    distinct, ends = np.empty_like(columns), np.zeros_like(users)
    table, parts = np.empty((len(columns), views.shape[1]), np.float32), views.shape[1] // _LANES
    rows, is_repeated = np.full(len(idf), -1, np.int64), np.zeros(len(columns), np.bool_)
    for user in range(len(users) - 1):
        first = found = ends[user]
        for post in range(users[user], users[user + 1]):
            for at in range(offsets[post], offsets[post + 1]):
                row = rows[columns[at]]
                if row < first:
                    rows[columns[at]], distinct[found] = found, columns[at]
                    for part in range(parts):
                        store(table, found * parts + part, load(views, post * parts + part, _LANES))
                    found += 1
                else:
                    is_repeated[row] = True
                    for part in range(parts):
                        _add(table, row * parts + part, load(views, post * parts + part, _LANES))
        ends[user + 1], own = found, slice(first, found)
        _weigh(table[own], is_repeated[own], distinct[own], idf, n_words, pair_weight)
    return distinct[: ends[-1]], ends, table[: ends[-1]]


@vectorised
def _weigh(
    counts: Floats,
    is_repeated: NDArray[np.bool_],
    columns: Numbers,
    idf: Floats,
    n_words: int,
    pair_weight: float,
) -> None:
    """One user's, in place."""
    # A row for the words and one for the pairs: first their squares, and then their scales.
    scales, parts = np.zeros((2, counts.shape[1]), np.float32), counts.shape[1] // _LANES
    # Damping leaves 0 and 1 as they are.
    for row in range(len(counts)):
        for view in range(counts.shape[1] if is_repeated[row] else 0):
            count = counts[row, view]
            is_listed = count < len(_DAMPED)
            counts[row, view] = _DAMPED[np.uint32(count)] if is_listed else 1 + np.log(count)
    for row in range(len(counts)):
        kind, weight = int(columns[row] >= n_words), idf[columns[row]]
        for part in range(parts):
            weighted = load(counts, row * parts + part, _LANES) * weight
            store(counts, row * parts + part, weighted)
            _add(scales, kind * parts + part, weighted * weighted)
    for view in range(counts.shape[1]):
        scales[0, view] = 1 / max(np.sqrt(scales[0, view]), 1e-6)
        scales[1, view] = pair_weight / max(np.sqrt(scales[1, view]), 1e-6)
    for row in range(len(counts)):
        kind = int(columns[row] >= n_words)
        for part in range(parts):
            scale = load(scales, kind * parts + part, _LANES)
            store(counts, row * parts + part, load(counts, row * parts + part, _LANES) * scale)


@inlined
def _add(matrix: Floats, place: int, vector: Any) -> None:
    store(matrix, place, load(matrix, place, _LANES) + vector)


@compiled
def _category_counts(
    terms: Numbers, offsets: Places, categories: Numbers, starts: Places, width: int
) -> Floats:
    counts = np.zeros((len(offsets) - 1, width), np.float32)
    for post in range(len(counts)):
        for at in range(offsets[post], offsets[post + 1]):
            for place in range(starts[terms[at]], starts[terms[at] + 1]):
                counts[post, categories[place]] += 1
    return counts
