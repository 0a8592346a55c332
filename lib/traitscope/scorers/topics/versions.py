"""Sets versions of a topic model side by side, for `promote`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from traitscope.analysis.validation.topic_models import perplexities, posts_with_seeds
from traitscope.scorers.topics.scorer import Topics


def change_of_instrument(old: Topics, new: Topics) -> str:
    """A warning if the two have different instruments, else nothing."""
    first, second = (f"{each.instrument} {each.source.digest}".strip() for each in (old, new))
    if first == second:
        return ""
    return (
        f"The instrument changes from {first} to {second}. The shares of the two cannot be "
        "compared, so only their topics were."
    )


def held_out_fit(versions: Sequence[Topics], texts: pa.Array) -> list[dict[str, float]]:
    """Each version's `perplexity` and, if they have the same instrument, `seed_agreement`.

    That is measured on posts with the first one's seeds of one topic only: the share where that
    topic leads.
    """
    seeded = posts_with_seeds(versions[0].model, texts)
    figures = [{"perplexity": each} for each in perplexities([v.model for v in versions], texts)]
    if not change_of_instrument(versions[0], versions[-1]):
        for own, version in zip(figures, versions, strict=True):
            own["seed_agreement"] = _agreement(version, *seeded)
    return figures


def _agreement(version: Topics, texts: pa.Array, seeded: np.ndarray) -> float:
    topics = np.array(version.model.topics)
    scores, _ = version.shares_and_labels(texts, version.model.vocabulary.encode(texts))
    return float(np.mean(topics[scores[:, : len(topics)].argmax(axis=1)] == seeded))
