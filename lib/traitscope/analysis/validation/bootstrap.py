"""Sets models side by side on the same users, with paired bootstrap intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from traitscope.den.metrics import Predictions, figures, mean_metrics
from traitscope.den.traits import Trait

_RESAMPLES_AT_ONCE = 100


def compare(
    traits: Sequence[Trait], labels: np.ndarray, models: Mapping[str, Predictions], resamples: int
) -> dict[str, dict[str, Any]]:
    """Each model's `figures` and, but for the first, how far the first is `ahead` of it.

    A lead is a difference in a metric's mean over the traits, with the ends of its 95% interval.
    """
    users, rng = len(labels), np.random.default_rng(0)
    resampled: dict[str, list[dict[str, np.ndarray]]] = {name: [] for name in models}
    for _ in range(-(-resamples // _RESAMPLES_AT_ONCE)):
        weights = rng.multinomial(users, np.full(users, 1 / users), _RESAMPLES_AT_ONCE)
        for name, predictions in models.items():
            resampled[name].append(mean_metrics(traits, labels, predictions, weights))
    results: dict[str, dict[str, Any]] = {
        name: {"figures": figures(traits, labels, predictions)}
        for name, predictions in models.items()
    }
    first, *others = models
    for name in others:
        ours, theirs = (results[each]["figures"]["mean"] for each in (first, name))
        results[name]["ahead"] = {}
        for metric in (metric for metric in ours if metric in theirs):
            pairs = zip(resampled[first], resampled[name], strict=True)
            leads = np.concatenate([one[metric] - other[metric] for one, other in pairs])
            low, high = np.nanquantile(leads, [0.025, 0.975]).tolist()
            lead = ours[metric] - theirs[metric]
            results[name]["ahead"][metric] = {"by": lead, "low": low, "high": high}
    return results
