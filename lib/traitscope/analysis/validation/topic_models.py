"""Sets topic models side by side on posts that none of them was fitted on."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from traitscope.errors import TraitscopeError
from traitscope.slda.inference import completion_log_likelihood
from traitscope.slda.model import SldaModel


def perplexities(models: Sequence[SldaModel], texts: pa.Array) -> list[float]:
    """Over the terms that all models have, or the smaller vocabulary would win."""
    shared = set.intersection(*(set(model.vocabulary.terms) for model in models))
    return [_perplexity(model, texts, shared) for model in models]


def posts_with_seeds(model: SldaModel, texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The texts that have the seeds of one topic only, and the name of that topic."""
    presence = model.vocabulary.encode(texts).presence(len(model.vocabulary.terms))
    has = np.column_stack(
        [presence[:, list(seeds.values())].sum(axis=1) > 0 for seeds in model.seeds.values()]
    )
    if not (is_clear := has.sum(axis=1) == 1).any():
        raise TraitscopeError("No post of the input has a seed word. Give more posts.")
    return texts.filter(pa.array(is_clear)), np.array(model.topics)[has[is_clear].argmax(axis=1)]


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
