"""Training on several platforms, so that a model learns traits and not where users came from.

Each platform's labels are taken relative to that platform. The differences in language that
must move no score are *contrasts*, to which the linear branch is made blind.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from traitscope.den import views
from traitscope.den.corpus import Corpus
from traitscope.den.features import Profile
from traitscope.den.graph import UserGraph
from traitscope.errors import TraitscopeError

# Fewer say too little of a platform's mean, and count as the largest platform's.
_FEWEST_USERS = 30
_USERS_FOR_A_MEAN = 400
_LITTLE_TEXT = 0.15


@dataclass(frozen=True)
class Platforms:
    # For each user of the corpus, the number of their platform.
    numbers: np.ndarray
    # The rows from which each platform's means are taken.
    rows: np.ndarray
    # Users x traits: whether the trait's scale and base rate are those of the user's platform.
    is_reference: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, rows: np.ndarray, reference: str) -> "Platforms":
        """A trait's reference is the named platform, or else the one with most of its labels."""
        names, numbers = np.unique(corpus.platforms, return_inverse=True)
        if reference and reference not in names:
            raise TraitscopeError(
                f"train.reference is {reference}, and the platforms are {', '.join(names)}."
            )
        users = np.bincount(numbers[rows], minlength=len(names))
        numbers = np.where(users[numbers] < _FEWEST_USERS, users.argmax(), numbers)
        labelled = np.zeros((len(names), len(corpus.traits)))
        np.add.at(labelled, numbers[rows], np.isfinite(corpus.labels[rows]))
        is_named = (names == reference)[:, None] & (labelled >= _FEWEST_USERS)
        return cls(
            numbers, rows, numbers[:, None] == np.where(is_named, np.inf, labelled).argmax(0)
        )

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each user, their platform's mean of each column; NaN if it has no value."""
        own, shape = values[self.rows], (self.numbers.max() + 1, values.shape[1])
        sums, counts = np.zeros(shape), np.zeros(shape)
        np.add.at(sums, self.numbers[self.rows], np.nan_to_num(own))
        np.add.at(counts, self.numbers[self.rows], np.isfinite(own))
        return (sums / np.where(counts, counts, np.nan))[self.numbers]

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - self.means(values)

    def contrasts(
        self, corpus: Corpus, profile: Callable[[UserGraph, np.ndarray], Profile], vocabulary: int
    ) -> list[Profile]:
        """How platforms differ, and how a user's short posts and little text differ from the rest.

        There are none for a single platform, whose users may be all that the model is meant for.
        """
        groups = [(corpus, rows) for rows in _by_value(self.numbers[self.rows], self.rows)]
        if others := corpus.unlabelled:
            groups += [
                (others, r) for r in _by_value(others.platforms, np.arange(len(others.keys)))
            ]
        if len(groups) < 2:
            return []
        rng = np.random.default_rng(0)

        def mean_of(users: Corpus, rows: np.ndarray) -> Profile:
            some = users.graphs(rng.permutation(rows)[:_USERS_FOR_A_MEAN])
            return Profile.mean((profile(g, _views(g, rng)) for _, g in some), vocabulary)

        groups.sort(key=lambda group: -len(group[1]))
        largest, *rest = (mean_of(*group) for group in groups)
        whole, short, long, little = map(largest.view, range(4))
        return [
            *(other.view(0).less(whole) for other in rest),
            short.less(long),
            little.less(whole),
        ]


def _by_value(values: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    groups = (rows[values == value] for value in np.unique(values))
    return [group for group in groups if len(group) >= _FEWEST_USERS]


def _views(graph: UserGraph, rng: np.random.Generator) -> np.ndarray:
    """All posts; the shorter and the longer ones, with as many tokens each; and a few at random."""
    lengths = graph.lengths
    if len(lengths) < 2:
        return np.repeat(views.whole(graph), 4, axis=1)
    order = np.argsort(lengths, kind="stable")
    is_short = np.zeros(len(lengths), bool)
    is_short[order] = lengths[order].cumsum() <= lengths.sum() / 2
    is_drawn = rng.permutation(len(lengths)) < _LITTLE_TEXT * len(lengths)
    return np.column_stack([views.whole(graph), is_short, ~is_short, is_drawn])
