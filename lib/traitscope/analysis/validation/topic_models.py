"""Sets topic models side by side on posts that none of them was fitted on."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from traitscope.errors import TraitscopeError
from traitscope.slda.documents import Documents
from traitscope.slda.inference import completion_log_likelihood
from traitscope.slda.model import SldaModel


def held_out_fit(models: Sequence[SldaModel], texts: pa.Array) -> list[dict[str, float]]:
    """Each model's `perplexity` and `seed_agreement`. All have the same topics.

    Perplexity is over the terms that all models have, or the smaller vocabulary would win. Seed
    agreement is on posts with the first model's seeds of one topic only: the share where that
    topic leads.
    """
    shared = set.intersection(*(set(model.vocabulary.terms) for model in models))
    seeded = _topic_of_seeds(models[0], texts)
    if not (seeded >= 0).any():
        raise TraitscopeError("No post of the input has a seed word. Give more posts.")
    return [
        {
            "perplexity": _perplexity(model, texts, shared),
            "seed_agreement": _agreement(model, models[0].topics, texts, seeded),
        }
        for model in models
    ]


def _perplexity(model: SldaModel, texts: pa.Array, terms: set[str]) -> float:
    is_shared = np.array([term in terms for term in model.vocabulary.terms])
    posts = model.vocabulary.encode(texts)
    phi = model.phi / model.phi[is_shared].sum(axis=0)
    total, tokens = completion_log_likelihood(
        posts.keeping(is_shared[posts.terms]), phi, model.alpha
    )
    if not tokens:
        raise TraitscopeError("No post of the input has two known words. Give more posts.")
    return float(np.exp(-total / tokens))


def _topic_of_seeds(model: SldaModel, texts: pa.Array) -> np.ndarray:
    """-1 for a post with no seed, or with those of several topics."""
    posts: Documents = model.vocabulary.encode(texts)
    presence = posts.presence(len(model.vocabulary.terms))
    has = np.column_stack(
        [presence[:, list(seeds.values())].sum(axis=1) > 0 for seeds in model.seeds.values()]
    )
    return np.where(has.sum(axis=1) == 1, has.argmax(axis=1), -1)


def _agreement(model: SldaModel, topics: list[str], texts: pa.Array, seeded: np.ndarray) -> float:
    shares, _ = model.shares_and_labels(texts.filter(pa.array(seeded >= 0)))
    in_order = shares[:, [model.topics.index(topic) for topic in topics]]
    return float(np.mean(in_order.argmax(axis=1) == seeded[seeded >= 0]))
