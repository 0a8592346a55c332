"""What a user should know of a fit: convergence, the topics' words, and which seeds helped."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from traitscope.slda.design import Design
from traitscope.slda.model import SldaModel
from traitscope.slda.rounds import Progress
from traitscope.slda.seeds import NEUTRAL

# Under this many tokens, few words occur often enough to outweigh their priors.
TINY_CORPUS = 20_000
# A seed that makes up this much of a corpus is found beside every topic.
_TOO_COMMON = 0.02
_LISTED_WORDS = 15


def describe_fit(
    model: SldaModel, design: Design, progress: Progress, chains: NDArray[np.float64], shards: int
) -> dict[str, Any]:
    """`chains` has each chain's counts by term and topic."""
    n_tokens = int(design.common_counts.sum())
    unseeded = [f"unseeded_{n + 1}" for n in range(model.settings.unseeded_topics)]
    if unseeded and model.settings.prior_weight:
        unseeded = [NEUTRAL, *unseeded[:-1]]
    topics = {name: _topic(model, design, k) for k, name in enumerate([*model.topics, *unseeded])}
    for k, (name, seeds) in enumerate(model.seeds.items()):
        uses = {word: design.common_counts[term] for word, term in seeds.items()}
        common = _TOO_COMMON * max(n_tokens, TINY_CORPUS)
        topics[name] |= {
            "missing_seeds": [word for word, n in uses.items() if not n],
            "common_seeds": [word for word, n in uses.items() if n > common],
            "suggested_seeds": _suggestions(model, design, k),
        }
    return {
        "tokens": n_tokens,
        "terms": int(np.count_nonzero(design.is_common)),
        "rare_tokens": design.rare_tokens,
        "min_users": model.settings.min_count,
        "shards": shards,
        "log_likelihoods": progress.log_likelihoods,
        "converged": progress.is_flat(model.settings.tolerance),
        "chain_agreement": chain_agreement(chains) if len(chains) > 1 and n_tokens else None,
        "vague_seeds": design.vague_seeds,
        "topics": topics,
    }


def top_terms(model: SldaModel, topic: int, number: int = _LISTED_WORDS) -> list[int]:
    """The terms that are both common in the topic and particular to it."""
    counts = model.counts[:, topic]
    purity = counts / np.maximum(model.counts.sum(axis=1), 1)
    return _best(counts * purity * (counts >= model.settings.min_count), number)


def chain_agreement(chains: NDArray[np.float64]) -> float:
    """The share of tokens whose word two chains spread alike over the topics; the pairs' mean."""
    overlaps = [np.minimum(a, b).sum() / a.sum() for a, b in itertools.combinations(chains, 2)]
    return float(np.mean(overlaps))


def _topic(model: SldaModel, design: Design, topic: int) -> dict[str, Any]:
    terms = top_terms(model, topic)
    return {
        "size": float(model.counts[:, topic].sum() / max(design.common_counts.sum(), 1)),
        "top_words": [model.words[term] for term in terms],
        "seed_words": [model.words[term] for term in terms if design.is_seed[term].any()],
    }


def _suggestions(model: SldaModel, design: Design, topic: int) -> list[str]:
    """Words that are no seeds, and that the fit gives mostly to this topic."""
    counts = model.counts[:, topic]
    purity = counts / (design.counts + 2 * model.settings.min_count)
    is_new = ~design.is_seed.any(axis=1) & (purity > 0.5)
    is_new &= np.array([" " not in word for word in model.words])
    return [model.words[term] for term in _best(counts * purity * is_new, _LISTED_WORDS)]


def _best(scores: NDArray[np.float64], number: int) -> list[int]:
    order = np.argsort(-scores, kind="stable")[:number]
    return [int(term) for term in order if scores[term] > 0]
