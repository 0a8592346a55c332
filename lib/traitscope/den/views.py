"""Views of a user: tables of posts x views that say which posts each view shows."""

from collections.abc import Sequence

import numpy as np

from traitscope.den.graph import UserGraph

# With this many pairs, a 90% interval spans this many standard errors each way (Student's t).
HALF_PAIRS = 12
INTERVAL_ERRORS = 1.782


def whole(posts: int) -> np.ndarray:
    return np.ones((posts, 1), bool)


def whole_and_halves(posts: int) -> np.ndarray:
    """All posts, then random halves, then their other halves. The same for all equal counts."""
    order = np.random.default_rng(posts).random((posts, HALF_PAIRS)).argsort(0)
    halves = order < posts // 2
    return np.hstack([whole(posts), halves, ~halves])


def standard_error(outputs: np.ndarray) -> np.ndarray:
    """Of the whole view, given `whole_and_halves` on the last axis but one."""
    first, second = np.split(outputs[..., 1:, :], 2, axis=-2)
    return np.sqrt(np.mean((first - second) ** 2, axis=-2)) / 2


def two_samples(sizes: np.ndarray, wanted: float, rng: np.random.Generator) -> np.ndarray | None:
    """Two views without a common post, each with posts whose `sizes` just reach `wanted`."""
    order = rng.permutation(len(sizes))
    view = np.zeros((len(sizes), 2), bool)
    for column in range(2):
        taken = int(np.searchsorted(np.cumsum(sizes[order]), wanted)) + 1
        if taken > len(order):
            return None
        view[order[:taken], column] = True
        order = order[taken:]
    return view


def split_in_two(graphs: Sequence[UserGraph], rng: np.random.Generator) -> list[UserGraph]:
    """Each user's two halves in turn, of the users whose halves can be halved again."""
    return [
        graph.with_posts(half)
        for graph in graphs
        if len(graph.texts) >= 4
        for half in np.array_split(rng.permutation(len(graph.texts)), 2)
    ]
