"""How strongly each term goes with each topic's seeds: the paper's equations 2 to 5.

    p(a|s)    = df(a, s) / df(s)                               (2)
    U(a, t)   = mean of p(a|s) over the seeds s of t           (3)
    tau(a, t) = max(U(a, t) / sum_t' U(a, t') - 1 / T, 0)      (4)
    delta     = tau rho / (1 - rho + tau rho)                  (5)

Equation 5 is as in Li et al. (2016), where it comes from; the paper's has lost a rho.
"""

import numpy as np
from numpy.typing import NDArray

from traitscope.slda.documents import Documents

# Sums of 1 / df(s) are kept as integers, so that shards add up alike in any order.
_ONE = 2**44


def document_frequencies(documents: Documents, n_terms: int) -> NDArray[np.int64]:
    return np.bincount(documents.presence(n_terms).indices, minlength=n_terms)


def cooccurrence(
    documents: Documents, is_seed: NDArray[np.bool_], frequencies: NDArray[np.int64]
) -> NDArray[np.int64]:
    """These documents' part of the sum in equation 3, given the whole corpus's `frequencies`."""
    presence = documents.presence(len(frequencies))
    weights = is_seed * (_ONE // np.maximum(frequencies, 1))[:, None]
    return presence.T @ (presence @ weights)


def delta(
    sums: NDArray[np.int64], is_seed: NDArray[np.bool_], frequencies: NDArray[np.int64], rho: float
) -> NDArray[np.float64]:
    """Terms by topics, from the summed `cooccurrence`. Seeds that never occur do not count."""
    relevance = sums / np.maximum(is_seed[frequencies > 0].sum(axis=0), 1)
    share = relevance / np.maximum(relevance.sum(axis=1, keepdims=True), 1)
    tau = np.maximum(share - 1 / is_seed.shape[1], 0)
    return tau * rho / (1 - rho + tau * rho)
