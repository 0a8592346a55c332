"""Where a model's scores go wrong: confusion matrices and calibration curves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

from traitscope.den.metrics import Predictions
from traitscope.den.traits import Trait
from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.report.aggregates import Mean

_MOST_GROUPS = 10


class Reliability(NamedTuple):
    """A group of users with like scores: their mean score, and mean label with its interval."""

    users: int
    score: float
    label: float
    low: float
    high: float


def confusion(
    traits: Sequence[Trait], labels: np.ndarray, predictions: Predictions
) -> dict[str, list[list[int]]]:
    """Users by label and then by guess, for each class whose rows are both large enough."""
    matrices = {}
    for trait, truth, scores, thresholds in _labelled(traits, labels, predictions):
        if trait.kind == "class":
            cells = 2 * truth.astype(int) + (scores >= thresholds)
            matrix = np.bincount(cells, minlength=4).reshape(2, 2)
            if matrix.sum(axis=1).min() >= SMALLEST_GROUP:
                matrices[trait.name] = matrix.tolist()
    return matrices


def reliability(
    traits: Sequence[Trait], labels: np.ndarray, predictions: Predictions
) -> dict[str, list[Reliability]]:
    """For each trait with enough labelled users, equal groups of them in the order of score."""
    curves = {}
    for trait, truth, scores, _ in _labelled(traits, labels, predictions):
        if count := min(len(truth) // SMALLEST_GROUP, _MOST_GROUPS):
            groups = np.array_split(np.argsort(scores, kind="stable"), count)
            curves[trait.name] = [_point(trait, truth[rows], scores[rows]) for rows in groups]
    return curves


def _labelled(
    traits: Sequence[Trait], labels: np.ndarray, predictions: Predictions
) -> Iterator[tuple[Trait, np.ndarray, np.ndarray, np.ndarray]]:
    for number, trait in enumerate(traits):
        known = np.isfinite(labels[:, number])
        truth, scores, thresholds = (each[known, number] for each in (labels, *predictions))
        yield trait, truth, scores, thresholds


def _point(trait: Trait, truth: np.ndarray, scores: np.ndarray) -> Reliability:
    users, mean, low, high = Mean.of(len(truth), float(truth.sum()), float(truth @ truth))
    if trait.kind == "class":
        # Wilson's interval, which does not close when a group's labels all agree.
        low, high = binomtest(round(truth.sum()), users).proportion_ci(method="wilson")
    return Reliability(users, float(scores.mean()), mean, float(low), float(high))
