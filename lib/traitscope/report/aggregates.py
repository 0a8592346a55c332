"""The figures of a dump that a report may show, and the rules that keep individuals out."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from traitscope.limits_of_use import SMALLEST_GROUP

# With `MOST_SCORES` for each model, these bound the page's size.
MOST_PERIODS, MOST_COMMUNITIES, MOST_SUBJECTS, MOST_SCORES = 120, 25, 30, 12

Period = Literal["day", "week", "month", "year"]
ScoreKind = Literal["share", "rate", "mean", "overall"]

_MOST_BINS, _OUTER_BINS = 50, 5
_ROUND_STEPS = (1, 2, 5, 10)


class Mean(NamedTuple):
    """The mean of one value for each user, with its 95% interval by Student's t."""

    users: int
    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, users: int, total: float, squares: float) -> "Mean":
        mean = total / users
        variance = max(squares - total * mean, 0) / (users - 1)
        margin = float(stdtrit(users - 1, 0.975)) * math.sqrt(variance / users)
        return cls(users, mean, mean - margin, mean + margin)


class Bin(NamedTuple):
    start: float
    end: float
    users: int


@dataclass(frozen=True)
class Score:
    """One column of the users table. Periods are named by their first day, as in 2024-03-01.

    A share's means are of the users' own means, since shrunk ones would give too narrow intervals.
    Only `bins` and their `table_mean` are of the column as the table has it.
    """

    column: str
    overall: Mean
    bins: list[Bin]
    by_period: dict[str, Mean]
    by_community: dict[str, Mean]
    table_mean: float
    # A `share` is shrunk in the users table. A `mean` is not, nor is a `rate`, which weighs posts
    # by their words. Posts have no `overall` score.
    kind: ScoreKind = "share"
    by_subject: dict[str, Mean] = field(default_factory=dict)

    def as_plain_mean(self) -> "Score":
        return replace(self, kind="mean") if self.kind == "share" else self


@dataclass(frozen=True)
class Aggregates:
    statuses: dict[str, int]
    # Posts by label, and the mean of each share over the posts or, for a rate, the words.
    labels: dict[str, int]
    post_means: dict[str, float]
    # The scores that posts have too, and those of users alone; without any that too few have.
    shares: list[Score]
    traits: list[Score]
    period: Period
    # The share of users that periods and communities were measured on.
    sampled: float
    users_with_shares: int
    # The days of the first and the last post, if any has a date.
    dates: tuple[str, str] | None
    # By name, largest first: the share of a user's words that are in posts on each subject.
    subjects: dict[str, Mean] = field(default_factory=dict)

    @property
    def users(self) -> int:
        return sum(self.statuses.values())

    def scores_among(self, columns: Collection[str]) -> list[Score]:
        return [score for score in (*self.shares, *self.traits) if score.column in columns]


def safe_groups(groups: dict[str, Mean], all_users: int, *, are_whole: bool) -> dict[str, Mean]:
    """Without those that, taken from the overall mean, would leave the mean of a few users.

    Groups that `are_whole` hold their users' overall scores, so that one alone can do that.
    """

    def leave_few(users: int) -> bool:
        return 0 < all_users - users < SMALLEST_GROUP

    safe = {
        name: mean for name, mean in groups.items() if not (are_whole and leave_few(mean.users))
    }
    if leave_few(sum(mean.users for mean in safe.values())):
        del safe[min(reversed(safe), key=lambda name: safe[name].users)]
    return safe


def safe_bins(values: NDArray[np.float64], users: NDArray[np.int64], finest: float) -> list[Bin]:
    """A histogram of `users` at each value, whose bins are joined until none is a small group.

    The outer edges are rounded more coarsely, since each follows from one user.
    """
    step = _round_step(max(np.ptp(values) / _MOST_BINS, finest))
    numbers = np.floor(values / step).astype(int)
    first = numbers.min() // _OUTER_BINS * _OUTER_BINS
    last = (numbers.max() // _OUTER_BINS + 1) * _OUTER_BINS
    counts = np.bincount(numbers - first, users, last - first).astype(int)
    edges, held = [0], 0
    for edge, count in enumerate(counts, start=1):
        held += count
        if held >= SMALLEST_GROUP and counts[edge:].sum() >= SMALLEST_GROUP:
            edges.append(edge)
            held = 0
    return [
        Bin(
            float((first + start) * step), float((first + end) * step), int(counts[start:end].sum())
        )
        for start, end in zip(edges, [*edges[1:], len(counts)], strict=True)
    ]


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * step for step in _ROUND_STEPS if power * step >= least * (1 - 1e-9))
