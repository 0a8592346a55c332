"""What is learnt from the training text without labels, and the linear branch's view of a user."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from traitscope.den.edges import Edges
from traitscope.den.graph import UserGraph, flattened, runs
from traitscope.den.views import whole

# Words are kept only as buckets of a hash, each shared by countless strings, and only if several
# users wrote them: a model holds no name or rare string of its training data.
_BUCKETS = 2**20
# Pairs of neighbouring words have the buckets after those.
_PAIR_BITS = 24
_FEWEST_USERS = 3
_IDF_POWER, _PAIR_IDF_POWER = 1.25, 1.0
_PAIR_WEIGHT = 0.6**0.5
# Added to each variance, as a share of their mean. It also tames dimensions that never vary.
_WHITENING_FLOOR = 0.5
_USERS_ADDED_AT_ONCE = 32


class Profile(NamedTuple):
    """A row for each view. Every block of a row has a fixed length, or is zero."""

    word_columns: np.ndarray
    words: np.ndarray
    # The category rates, then each part of the mean post.
    dense: list[np.ndarray]

    @classmethod
    def mean(cls, profiles: Iterable["Profile"], vocabulary: int) -> "Profile":
        """With a column for every word."""
        first = next(stream := iter(profiles))
        words, dense = np.zeros((len(first.words), vocabulary)), [0 * part for part in first.dense]
        count = 0
        for profile in chain([first], stream):
            words[:, profile.word_columns] += profile.words
            dense = [total + part for total, part in zip(dense, profile.dense, strict=True)]
            count += 1
        return cls(np.arange(vocabulary), words / count, [total / count for total in dense])

    def view(self, number: int) -> "Profile":
        return Profile(self.word_columns, self.words[[number]], [d[[number]] for d in self.dense])

    def less(self, other: "Profile") -> "Profile":
        """Both have the same columns."""
        dense = [own - others for own, others in zip(self.dense, other.dense, strict=True)]
        return Profile(self.word_columns, self.words - other.words, dense)


@dataclass(frozen=True)
class Features:
    buckets: np.ndarray
    idf: np.ndarray
    rate_centre: np.ndarray
    rate_scale: np.ndarray
    # Parts x width, and parts x width x width. An encoder that is fine-tuned has no parts.
    post_centre: np.ndarray
    whitening: np.ndarray

    @classmethod
    def fit(
        cls, graphs: Iterable[UserGraph], membership: np.ndarray, parts: int, pairs: int
    ) -> "Features":
        """Of the pairs of words, it keeps that number: those that most users wrote."""
        users_with = np.zeros(_BUCKETS + 2**_PAIR_BITS * bool(pairs), np.int32)
        rates, posts = _Moments(), [_Moments() for _ in range(parts)]
        for graph in graphs:
            users_with[_buckets(graph, with_pairs=pairs > 0)[0]] += 1
            rates.add(_rates(graph, membership, whole(graph)))
            for moments, part in zip(posts, _parts(graph.vectors, parts), strict=True):
                moments.add(part)
        buckets = np.flatnonzero(users_with >= _FEWEST_USERS)
        words, all_pairs = np.split(buckets, [np.searchsorted(buckets, _BUCKETS)])
        commonest = all_pairs[np.argsort(-users_with[all_pairs], kind="stable")[:pairs]]
        buckets = np.append(words, np.sort(commonest))
        powers = np.where(buckets < _BUCKETS, _IDF_POWER, _PAIR_IDF_POWER)
        idf = (1 + np.log((1 + rates.count) / (1 + users_with[buckets]))) ** powers
        variances = np.diag(rates.covariance()).clip(min=0)
        tables = (
            idf,
            rates.mean(),
            np.sqrt(variances + 0.01 * np.median(variances) + 1e-12),
            [moments.mean() for moments in posts],
            [_whitening(moments.covariance()) for moments in posts],
        )
        return cls(buckets.astype(np.int32), *(np.array(table, np.float32) for table in tables))

    def whiten(self, vectors: np.ndarray) -> np.ndarray:
        """A frozen encoder's vectors, centred and with their variances evened out."""
        parts = _parts(vectors, len(self.whitening))
        whitened = [
            (part - centre) @ matrix
            for part, centre, matrix in zip(parts, self.post_centre, self.whitening, strict=True)
        ]
        return np.hstack(whitened) if whitened else vectors.astype(np.float32)

    def profile(self, graph: UserGraph, membership: np.ndarray, views: np.ndarray) -> Profile:
        views = views.astype(np.float32)
        has_pairs = bool(self.buckets[-1:].sum() >= _BUCKETS)
        buckets, frequencies = _count(*_buckets(graph, with_pairs=has_pairs), views)
        is_known, columns = self._columns(buckets)
        frequencies = frequencies[is_known].T
        weighted = (frequencies > 0) * (1 + np.log(frequencies.clip(min=1))) * self.idf[columns]
        single, paired = np.hsplit(weighted, [np.searchsorted(buckets[is_known], _BUCKETS)])
        words = np.hstack([_unit(single), _PAIR_WEIGHT * _unit(paired)])
        dense = [(_rates(graph, membership, views) - self.rate_centre) / self.rate_scale]
        if parts := len(self.whitening):
            weights = views.T * graph.lengths.astype(np.float32)
            means = (
                weights @ _parts(graph.vectors, 1)[0] / weights.sum(1, keepdims=True).clip(min=1)
            )
            dense += np.hsplit(self.whiten(means), parts)
        return Profile(columns, words, list(map(_unit, dense)))

    def columns_of(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these hashes of words are known, and the columns of those."""
        return self._columns(words % _BUCKETS)

    def _columns(self, buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns = np.searchsorted(self.buckets, buckets.astype(np.int32))
        is_known = columns < len(self.buckets)
        is_known[is_known] = self.buckets[columns[is_known]] == buckets[is_known]
        return is_known, columns[is_known]


class _Moments:
    def __init__(self) -> None:
        self.count = 0
        self._waiting: list[np.ndarray] = []
        self._sum = self._products = np.zeros(())

    def add(self, rows: np.ndarray) -> None:
        self.count += len(rows)
        self._waiting.append(rows)
        if len(self._waiting) == _USERS_ADDED_AT_ONCE:
            self._add_waiting()

    def mean(self) -> np.ndarray:
        self._add_waiting()
        return self._sum / self.count

    def covariance(self) -> np.ndarray:
        mean = self.mean()
        return self._products / self.count - np.outer(mean, mean)

    def _add_waiting(self) -> None:
        if self._waiting:
            rows, self._waiting = np.vstack(self._waiting), []
            self._sum = self._sum + rows.sum(0)
            self._products = self._products + rows.T @ rows


def _whitening(covariance: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(covariance)
    floor = _WHITENING_FLOOR * variances.mean() + 1e-6
    return axes / np.sqrt(variances.clip(min=0) + floor) @ axes.T


def _parts(vectors: np.ndarray | None, parts: int) -> list[np.ndarray]:
    return np.hsplit(vectors.astype(np.float32), parts) if vectors is not None and parts else []


def _buckets(graph: UserGraph, *, with_pairs: bool) -> tuple[np.ndarray, np.ndarray]:
    """The bucket of each word and then of each pair, and the post that it is in."""
    hashes, posts = flattened(graph.words)
    if not with_pairs:
        return hashes % _BUCKETS, posts
    is_pair, unsigned = posts[1:] == posts[:-1], hashes.astype(np.uint32).astype(np.uint64)
    # Fibonacci hashing of the two hashes side by side.
    mixed = (unsigned[:-1] << np.uint64(32) | unsigned[1:]) * np.uint64(0x9E3779B97F4A7C15)
    pairs = _BUCKETS + (mixed[is_pair] >> np.uint64(64 - _PAIR_BITS)).astype(np.int64)
    return np.append(hashes % _BUCKETS, pairs), np.append(posts, posts[1:][is_pair])


def _count(items: np.ndarray, posts: np.ndarray, views: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct items, and how often each view has them."""
    bits = len(views).bit_length()
    ordered = np.sort(items << bits | posts)
    distinct, uses = runs(ordered >> bits)
    edges = Edges.of(ordered & (1 << bits) - 1, uses, torch.device("cpu"))
    return distinct, edges.sums(torch.from_numpy(views.astype(np.float32))).numpy()


def _rates(graph: UserGraph, membership: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Views x categories: the share of the dictionary's words that fall in each."""
    terms, frequencies = _count(*flattened(graph.terms), views)
    in_categories = frequencies.T @ membership[terms].astype(np.float32)
    return in_categories / frequencies.sum(0)[:, None].clip(min=1)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-6)
