"""How strongly each term goes with each topic, judged by the posts that it occurs in.

`delta` is the paper's measure, its equations 2 to 5:

    p(a|s)    = df(a, s) / df(s)                               (2)
    U(a, t)   = mean of p(a|s) over the seeds s of t           (3)
    tau(a, t) = max(U(a, t) / sum_t' U(a, t') - 1 / T, 0)      (4)
    delta     = tau rho / (1 - rho + tau rho)                  (5)

Equation 5 is as in Li et al. (2016), where it comes from; the paper's has lost a rho.

That only compares the seeded topics with each other, so it gives every neutral word to one of
them. `excess` compares with chance, allowing for the length of posts:

    excess(w, k) = (observed - expected - standard deviation) / (posts with w - expected + 10)

where `observed` counts the posts with w that show k by a seed or a lexicon word. It is near 1 for
a word that always comes with the topic, and 0 for one that is indifferent or rare.
"""

import numpy as np
from numpy.typing import NDArray

from traitscope.slda.documents import Documents

# Fractions are summed as integers, in these units, so that shards add up alike in any order.
_SEED_UNIT, _CHANCE_UNIT = 2**44, 2**20
_DOUBT_IN_POSTS = 10


def document_frequencies(documents: Documents, n_terms: int) -> NDArray[np.int64]:
    return np.bincount(documents.presence(n_terms).indices, minlength=n_terms)


def with_seeds(
    documents: Documents, is_seed: NDArray[np.bool_], frequencies: NDArray[np.int64]
) -> NDArray[np.int64]:
    """These documents' part of the sum in equation 3, given the whole corpus's `frequencies`."""
    presence = documents.presence(len(frequencies))
    weights = is_seed * (_SEED_UNIT // np.maximum(frequencies, 1))[:, None]
    return presence.T @ (presence @ weights)


def delta(
    sums: NDArray[np.int64], is_seed: NDArray[np.bool_], frequencies: NDArray[np.int64], rho: float
) -> NDArray[np.float64]:
    """Terms by topics, from the summed `with_seeds`. Seeds that never occur do not count."""
    relevance = sums / np.maximum(is_seed[frequencies > 0].sum(axis=0), 1)
    share = relevance / np.maximum(relevance.sum(axis=1, keepdims=True), 1)
    tau = np.maximum(share - 1 / is_seed.shape[1], 0)
    return tau * rho / (1 - rho + tau * rho)


def observed_and_expected(
    documents: Documents, belief: NDArray[np.float64], frequencies: NDArray[np.int64]
) -> NDArray[np.int64]:
    """These documents' part of `observed` and `expected`, side by side."""
    presence = documents.presence(len(frequencies))
    rate = (frequencies[:, None] * belief).sum(axis=0) / max(frequencies.sum(), 1)
    other_terms = np.maximum(presence.sum(axis=1) - 1, 0)[:, None]
    observed = 1 - np.exp(presence @ np.log1p(-belief))
    expected = 1 - (1 - rate) ** other_terms
    return presence.T @ np.rint(np.hstack([observed, expected]) * _CHANCE_UNIT).astype(np.int64)


def excess(sums: NDArray[np.int64], frequencies: NDArray[np.int64]) -> NDArray[np.float64]:
    """Terms by topics, from the summed `observed_and_expected`."""
    observed, expected = np.hsplit(sums / _CHANCE_UNIT, 2)
    posts = frequencies[:, None]
    deviation = np.sqrt(np.maximum(expected * (1 - expected / np.maximum(posts, 1)), 0.25))
    return np.maximum(observed - expected - deviation, 0) / (posts - expected + _DOUBT_IN_POSTS)
