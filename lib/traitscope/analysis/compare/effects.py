"""The difference between two means over users, some of whom may be on both sides.

A user's influence on the difference is their residual on side B over n_b, less that on side A
over n_a, so the variance is the sum of the squared influences. Degrees of freedom are
Satterthwaite's, over the users of A alone, B alone and both. With no user in common this is
exactly Welch's test, and with all in common exactly the paired t-test.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit


class Effect(NamedTuple):
    """B less A. `g` is Hedges' g: the difference over the root mean of the sides' variances."""

    users_a: int
    users_b: int
    users_both: int
    mean_a: float
    mean_b: float
    difference: float
    difference_low: float
    difference_high: float
    g: float
    g_low: float
    g_high: float
    p: float


def effect(a: np.ndarray, b: np.ndarray, confidence: float = 0.95) -> Effect:
    """`a` and `b` have a place for each user, which is NaN on a side that the user is not on."""
    in_a, in_b = ~np.isnan(a), ~np.isnan(b)
    strata = [in_a & ~in_b, in_b & ~in_a, in_a & in_b]
    side_a, side_b = _Moments.of(a), _Moments.of(b)
    # Equal values that were summed in another order differ in their last bits.
    difference, influence = round(side_b.mean - side_a.mean, 13), side_b.on_mean - side_a.on_mean
    error, degrees = _error_and_degrees(influence, strata)
    multiplier = stdtrit(degrees, (1 + confidence) / 2)
    p = 2 * stdtr(degrees, -abs(difference) / error) if error else float(difference == 0)

    g = g_error = np.nan
    if variance := (side_a.variance + side_b.variance) / 2:
        # The delta method: the divisor is estimated from the same users.
        on_variance = (side_a.on_variance + side_b.on_variance) / 2
        on_ratio = influence - difference * on_variance / (2 * variance)
        scale = (1 - 3 / (4 * ((in_a | in_b).sum() - 2) - 1)) / np.sqrt(variance)
        g, g_error = scale * difference, np.linalg.norm(on_ratio) / np.sqrt(variance)
    return Effect(
        int(in_a.sum()),
        int(in_b.sum()),
        int(strata[2].sum()),
        side_a.mean,
        side_b.mean,
        *_with_interval(difference, multiplier * error),
        *_with_interval(g, multiplier * g_error),
        float(p),
    )


def holm(p: np.ndarray) -> np.ndarray:
    """Adjusted so that the chance of any false finding among them stays at the level chosen."""
    order = p.argsort()
    stepped = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return stepped.clip(max=1)[order.argsort()]


class _Moments(NamedTuple):
    """A side's mean and variance, and each user's influence on them."""

    mean: float
    variance: float
    on_mean: np.ndarray
    on_variance: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "_Moments":
        users, mean = np.count_nonzero(~np.isnan(values)), float(np.nanmean(values))
        squares, divisor = (values - mean) ** 2, np.sqrt(users * (users - 1.0))
        return cls(
            mean,
            float(np.nansum(squares) / (users - 1)),
            np.nan_to_num(values - mean) / divisor,
            np.nan_to_num(squares - np.nanmean(squares)) / divisor,
        )


def _error_and_degrees(influence: np.ndarray, strata: list[np.ndarray]) -> tuple[float, float]:
    variances = np.array([(influence[stratum] ** 2).sum() for stratum in strata])
    own_degrees = np.array([max(stratum.sum() - 1, 1) for stratum in strata])
    if not (total := variances.sum()):
        return 0, 1
    return np.sqrt(total), 1 / ((variances / total) ** 2 / own_degrees).sum()


def _with_interval(centre: float, margin: float) -> tuple[float, float, float]:
    return float(centre), float(centre - margin), float(centre + margin)
