"""What is learnt from the training text without labels, and the linear branch's view of a user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import torch

from traitscope.den import counting
from traitscope.den.counting import ALL_BUCKETS, WORD_BUCKETS
from traitscope.den.graph import UserGraph
from traitscope.den.views import whole
from traitscope.lists import Lists, offsets_of
from traitscope.text.dictionary import Dictionary

_FEWEST_USERS = 3
_IDF_POWER, _PAIR_IDF_POWER = 1.25, 1.0
_PAIR_WEIGHT = 0.6**0.5
# Added to each variance, as a share of their mean. It also tames dimensions that never vary.
_WHITENING_FLOOR = 0.5
_USERS_ADDED_AT_ONCE = 32


class Profile(NamedTuple):
    """A row for each view. Every block of a row has a fixed length, or is zero.

    Several users' words lie side by side, and their dense rows one below another.
    """

    word_columns: np.ndarray
    words: np.ndarray
    # The category rates, then each part of the mean post.
    dense: list[np.ndarray]
    # Where the words of each user but the first begin.
    cuts: Sequence[int] = ()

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
        cls, graphs: Iterable[UserGraph], dictionary: Dictionary, parts: int, pairs: int
    ) -> "Features":
        """Of the pairs of words, it keeps that number: those that most users wrote."""
        users_with = np.zeros(ALL_BUCKETS if pairs else WORD_BUCKETS, np.int32)
        rates, posts = _Moments(), [_Moments() for _ in range(parts)]
        for graph in graphs:
            users_with[counting.buckets_of(graph.words, with_pairs=pairs > 0).values] += 1
            rates.add(_rates(graph.terms, dictionary, [whole(graph)]))
            for moments, part in zip(posts, _parts(graph.vectors, parts), strict=True):
                moments.add(part)
        buckets = np.flatnonzero(users_with >= _FEWEST_USERS)
        words, all_pairs = np.split(buckets, [np.searchsorted(buckets, WORD_BUCKETS)])
        commonest = all_pairs[np.argsort(-users_with[all_pairs], kind="stable")[:pairs]]
        buckets = np.append(words, np.sort(commonest))
        powers = np.where(buckets < WORD_BUCKETS, _IDF_POWER, _PAIR_IDF_POWER)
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

    def whitened(self, vectors: np.ndarray) -> list[np.ndarray]:
        """The parts of a frozen encoder's vectors, centred and with their variances evened out."""
        parts = _parts(vectors, len(self.whitening))
        return [
            (part - centre) @ matrix
            for part, centre, matrix in zip(parts, self.post_centre, self.whitening, strict=True)
        ]

    def profile(
        self, graphs: Sequence[UserGraph], dictionary: Dictionary, views: Sequence[np.ndarray]
    ) -> Profile:
        """All users have equally many views."""
        posts, users = UserGraph.together(graphs), offsets_of(list(map(len, views)))
        buckets = counting.buckets_of(posts.words, with_pairs=self._n_words < len(self.buckets))
        columns, words = counting.tf_idf(
            self._known.columns(buckets),
            users,
            np.concatenate(views),
            self.idf,
            self._n_words,
            _PAIR_WEIGHT,
        )
        rates = _rates(posts.terms, dictionary, views)
        rates -= self.rate_centre
        rates /= self.rate_scale
        dense = [rates]
        if len(self.whitening):
            sums = _parts(posts.vectors, 1)[0] * posts.lengths.astype(np.float32)[:, None]
            dense += self.whitened(_per_unit(sums, posts.lengths, views))
        cuts = columns.offsets[1:-1].tolist()
        return Profile(columns.values, words.T, list(map(_unit, dense)), cuts)

    def columns_of(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these hashes of words are known, and the columns of those."""
        is_known = np.isin(words % WORD_BUCKETS, self.buckets)
        return is_known, self.buckets.searchsorted(words[is_known] % WORD_BUCKETS)

    @cached_property
    def _n_words(self) -> int:
        return int(self.buckets.searchsorted(WORD_BUCKETS))

    @cached_property
    def _known(self) -> counting.KnownBuckets:
        return counting.KnownBuckets(self.buckets)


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
    if vectors is None or not parts:
        return []
    # numpy converts half precision number by number.
    whole = vectors if vectors.dtype == np.float32 else torch.tensor(vectors).float().numpy()
    width = vectors.shape[1] // parts
    return [whole[:, part * width : (part + 1) * width] for part in range(parts)]


def _rates(terms: Lists, dictionary: Dictionary, views: Sequence[np.ndarray]) -> np.ndarray:
    """For each view, the share of its dictionary words that fall in each category."""
    counts = counting.category_counts(terms, dictionary.categories, len(dictionary.members))
    return _per_unit(counts, terms.lengths, views)


def _per_unit(rows: np.ndarray, units: np.ndarray, views: Sequence[np.ndarray]) -> np.ndarray:
    """For each view of each user: the sum of its posts' rows, over that of their units."""
    shown, users = np.concatenate(views, dtype=np.float32), offsets_of(list(map(len, views)))
    totals = np.add.reduceat(shown * units.astype(np.float32)[:, None], users[:-1])
    shown /= np.maximum(totals, 1).repeat(np.diff(users), axis=0)
    sums = np.empty((*totals.shape, rows.shape[1]), np.float32)
    for own, (start, end) in zip(sums, pairwise(users.tolist()), strict=True):
        np.matmul(shown[start:end].T, rows[start:end], out=own)
    return sums.reshape(-1, rows.shape[1])


def _unit(rows: np.ndarray) -> np.ndarray:
    """In place."""
    rows *= 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-6)[:, None]
    return rows
