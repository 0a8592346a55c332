"""How well a topic's top words go together, as Röder, Both and Hinneburg (2015) define it.

With p the share of windows that hold a word or a pair, and e = 1e-12:

    UMass = mean over i > j of log((p(i, j) + e) / p(j))          a window is a whole post
    NPMI  = mean over i != j of log((p(i, j) + e) / (p(i) p(j))) / -log(p(i, j) + e)
    C_v   = mean over i of the cosine of NPMI's row i and the sum of its rows

NPMI's window is 10 terms, and C_v's 110. A post shorter than the window is one window.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from traitscope.performance import compiled
from traitscope.slda.documents import Documents
from traitscope.slda.shards import Integers, Shards

_WINDOWS = (2**62, 10, 110)
_EPSILON = 1e-12

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Coherence:
    umass: float
    npmi: float
    c_v: float


def coherences(shards: Shards, top_terms: Integers, n_terms: int) -> list[Coherence]:
    """For each row of `top_terms`, best term first. Terms that never occur are passed over."""

    def count(_: int, posts: Documents) -> Integers:
        return np.array([_window_counts(posts, top_terms, n_terms, size) for size in _WINDOWS])

    counts = shards.total(count)
    n_topics, n_top = top_terms.shape
    shares = counts[:, :-1] / np.maximum(counts[:, -1:], 1)
    by_topic = shares.reshape(len(_WINDOWS), n_topics, n_top, n_top).swapaxes(0, 1)
    return [_coherence(joint) for joint in by_topic]


def _window_counts(posts: Documents, top_terms: Integers, n_terms: int, size: int) -> Integers:
    """The windows that hold each pair, flattened, and then the number of all windows."""
    lengths = posts.lengths
    n_windows = np.maximum(lengths[lengths > 0] - size + 1, 1).sum()
    pairs = [_pair_counts(posts.terms, posts.offsets, top, n_terms, size) for top in top_terms]
    return np.append(pairs, n_windows)


def _coherence(joint: Matrix) -> Coherence:
    """`joint` has p(i, j) for each size of window, with p(i) on its diagonal."""
    occurs = joint[0].diagonal() > 0
    if occurs.sum() < 2:
        return Coherence(math.nan, math.nan, math.nan)
    in_posts, in_narrow, in_wide = joint[:, occurs][:, :, occurs]
    pairs = np.tril_indices(len(in_posts), -1)
    vectors = _npmi(in_wide)
    whole = vectors.sum(axis=0)
    cosines = vectors @ whole / (np.linalg.norm(vectors, axis=1) * np.linalg.norm(whole))
    return Coherence(
        umass=float(np.log((in_posts + _EPSILON) / in_posts.diagonal())[pairs].mean()),
        npmi=float(_npmi(in_narrow)[pairs].mean()),
        c_v=float(cosines.mean()),
    )


def _npmi(joint: Matrix) -> Matrix:
    alone = joint.diagonal()
    return np.log((joint + _EPSILON) / np.outer(alone, alone)) / -np.log(joint + _EPSILON)


@compiled
def _pair_counts(
    terms: NDArray[np.int32], offsets: Integers, top: Integers, n_terms: int, size: int
) -> Integers:
    """Slides over each post. When a word leaves, its pairs gain the windows that they shared."""
    ranks = np.full(n_terms, -1)
    ranks[top] = np.arange(len(top))
    counts = np.zeros((len(top), len(top)), np.int64)
    inside, since = np.zeros(len(top), np.int64), np.zeros(len(top), np.int64)
    for post in range(len(offsets) - 1):
        start, length = offsets[post], offsets[post + 1] - offsets[post]
        width = min(size, length)
        for step in range(length + width):
            window = min(max(step - width + 1, 0), length - width + 1)
            leaving = ranks[terms[start + step - width]] if step >= width else -1
            if leaving >= 0:
                if inside[leaving] == 1:
                    for other in range(len(top)):
                        if inside[other]:
                            shared = window - max(since[leaving], since[other])
                            counts[leaving, other] += shared
                            counts[other, leaving] = counts[leaving, other]
                inside[leaving] -= 1
            entering = ranks[terms[start + step]] if step < length else -1
            if entering >= 0:
                if not inside[entering]:
                    since[entering] = window
                inside[entering] += 1
    return counts
