"""How good scores are. `weights` is resamples x users, so that a bootstrap is one call."""

from collections.abc import Sequence

import numpy as np

from traitscope.den.traits import Trait

_CALIBRATION_BINS = 10


def measure(
    trait: Trait, labels: np.ndarray, scores: np.ndarray, guesses: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Each metric for each resample, over the users with a label; NaN where it is undefined."""
    known = np.isfinite(labels)
    labels, scores, guesses, weights = (
        labels[known],
        scores[known],
        guesses[known],
        weights[:, known],
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        if trait.kind == "score":
            return {
                "correlation": correlation(labels, scores, weights),
                "mean_error": _mean(np.abs(labels - scores), weights),
            }
        return {
            "macro_f1": macro_f1(labels, guesses, weights),
            "auc": _auc(labels, scores, weights),
            "accuracy": _mean(labels == (scores >= 0.5), weights),
            "calibration_error": _calibration_error(labels, scores, weights),
        }


def figures(
    traits: Sequence[Trait], labels: np.ndarray, scores: np.ndarray
) -> dict[str, dict[str, float]]:
    """The metrics of each trait that can be computed, and their `mean` over the traits."""
    table: dict[str, dict[str, float]] = {}
    for trait, own, score in zip(traits, labels.T, scores.T, strict=True):
        values = measure(trait, own, score, score >= trait.threshold, np.ones((1, len(own))))
        table[trait.name] = {k: float(v[0]) for k, v in values.items() if np.isfinite(v[0])}
    names = dict.fromkeys(name for row in table.values() for name in row)
    mean = {k: float(np.mean([row[k] for row in table.values() if k in row])) for k in names}
    return table | {"mean": mean}


def macro_f1(labels: np.ndarray, guesses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """With probabilities for labels, this is close to the macro-F1 to be expected."""
    guesses = guesses.astype(float)
    halves = [
        weights @ (truth * guess) / (weights @ (truth + guess)).clip(min=1e-12)
        for truth, guess in ((labels, guesses), (1 - labels, 1 - guesses))
    ]
    return np.where(weights.sum(1) > 0, sum(halves), np.nan)


def correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return _mean(a * b, weights) - _mean(a, weights) * _mean(b, weights)

    # Shifted so that a constant has no variance at all.
    first, second = first - first[:1], second - second[:1]
    return covariance(first, second) / np.sqrt(
        covariance(first, first) * covariance(second, second)
    )


def _auc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(scores)
    labels, scores, weights = labels[order], scores[order], weights[:, order]
    negatives = np.pad(np.cumsum(weights * (1 - labels), axis=1), ((0, 0), (1, 0)))
    below, up_to = (negatives[:, np.searchsorted(scores, scores, s)] for s in ("left", "right"))
    return (weights * (below + up_to) / 2) @ labels / (negatives[:, -1] * (weights @ labels))


def _calibration_error(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    bins = (scores * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1)
    gaps = weights @ (np.eye(_CALIBRATION_BINS)[bins] * (labels - scores)[:, None])
    return np.abs(gaps).sum(1) / weights.sum(1)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ values / weights.sum(1)
