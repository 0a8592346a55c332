"""How much more often a term keeps a topic's company than chance would have it.

The paper's delta only compares the seeded topics with each other, so it gives every neutral word
to one of them. This compares with chance, allowing for the length of posts:

    excess(w, k) = (observed - expected - standard deviation) / (posts with w - expected + 10)

where `observed` counts the posts with w that show k by a seed or a lexicon word. It is near 1 for
a word that always comes with the topic, and 0 for one that is indifferent or rare.
"""

import numpy as np
from numpy.typing import NDArray

from traitscope.slda.documents import Documents

# Chances are summed as integers, so that shards add up alike in any order.
_ONE = 2**20
_DOUBT_IN_POSTS = 10


def company(
    documents: Documents, belief: NDArray[np.float64], frequencies: NDArray[np.int64]
) -> NDArray[np.int64]:
    """These documents' part of `observed` and `expected`, side by side."""
    presence = documents.presence(len(frequencies))
    rate = (frequencies[:, None] * belief).sum(axis=0) / max(frequencies.sum(), 1)
    other_terms = np.maximum(presence.sum(axis=1) - 1, 0)[:, None]
    observed = 1 - np.exp(presence @ np.log1p(-belief))
    expected = 1 - (1 - rate) ** other_terms
    return presence.T @ np.rint(np.hstack([observed, expected]) * _ONE).astype(np.int64)


def excess(sums: NDArray[np.int64], frequencies: NDArray[np.int64]) -> NDArray[np.float64]:
    """Terms by topics, from the summed `company`."""
    observed, expected = np.hsplit(sums / _ONE, 2)
    posts = frequencies[:, None]
    deviation = np.sqrt(np.maximum(expected * (1 - expected / np.maximum(posts, 1)), 0.25))
    return np.maximum(observed - expected - deviation, 0) / (posts - expected + _DOUBT_IN_POSTS)
