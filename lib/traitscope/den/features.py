"""What is learnt from the training text without labels, and the linear branch's view of a user."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from traitscope.den.graph import UserGraph, count_by_post
from traitscope.den.views import whole
from traitscope.text.dictionary import split_tokens

# Words are kept only as buckets of a hash, each shared by countless strings, and only if several
# users wrote them: a model holds no name or rare string of its training data.
_BUCKETS = 2**20
_FEWEST_USERS = 3
_IDF_POWER = 1.5
# Added to each variance, as a share of their mean. It also tames dimensions that never vary.
_WHITENING_FLOOR = 0.5
_USERS_ADDED_AT_ONCE = 32


class Profile(NamedTuple):
    """A row for each view. Every block of a row has length one, or is zero."""

    word_columns: np.ndarray
    words: np.ndarray
    # The category rates, then each part of the mean post.
    dense: list[np.ndarray]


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
    def fit(cls, graphs: Iterable[UserGraph], membership: np.ndarray, parts: int) -> "Features":
        users_with = np.zeros(_BUCKETS, np.int64)
        rates, posts = _Moments(), [_Moments() for _ in range(parts)]
        for graph in graphs:
            users_with[_count_buckets(graph)[0]] += 1
            rates.add(_rates(graph, membership, whole(graph)))
            for moments, part in zip(posts, _parts(graph.vectors, parts), strict=True):
                moments.add(part)
        buckets = np.flatnonzero(users_with >= _FEWEST_USERS)
        idf = (1 + np.log((1 + rates.count) / (1 + users_with[buckets]))) ** _IDF_POWER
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
        buckets, counts = _count_buckets(graph)
        _, rows, columns = np.intersect1d(buckets, self.buckets, True, return_indices=True)
        frequencies = views.T @ counts[rows].T
        words = (frequencies > 0) * (1 + np.log(frequencies.clip(min=1))) * self.idf[columns]
        dense = [(_rates(graph, membership, views) - self.rate_centre) / self.rate_scale]
        if parts := len(self.whitening):
            weights = views.T * graph.lengths.astype(np.float32)
            means = weights @ graph.vectors / weights.sum(1, keepdims=True).clip(min=1)
            dense += np.hsplit(self.whiten(means), parts)
        return Profile(columns, _unit(words), list(map(_unit, dense)))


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


def _count_buckets(graph: UserGraph) -> tuple[np.ndarray, np.ndarray]:
    return count_by_post(
        [
            np.array([zlib.crc32(token.encode()) % _BUCKETS for token in split_tokens(text)], int)
            for text in graph.texts
        ]
    )


def _rates(graph: UserGraph, membership: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Views x categories: the share of the dictionary's words that fall in each."""
    terms, counts = count_by_post(graph.terms)
    frequencies = views.T @ counts.T
    return frequencies @ membership[terms] / frequencies.sum(1, keepdims=True).clip(min=1)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-6)
