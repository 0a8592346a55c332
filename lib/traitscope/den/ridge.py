"""Ridge regression on a user's words, category rates and mean post."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from traitscope.den.features import Profile

# Users are fitted in blocks of at most this many, and the blocks' weights are averaged, so that
# memory is bounded (Zhang, Duchi and Wainwright, 2013).
BLOCK_USERS = 4096
_PENALTIES = 2.0 ** np.arange(-2, 6.5, 0.5)
# The weights of words, categories, the middle layer and the last layer: from topic to style.
_MIXTURES = np.array([[1, 0.03, 0, 0.25], [1, 0.05, 0.2, 0.25], [1, 0.1, 0.6, 0.25]])
# A constant feature this large leaves the intercept all but free.
_CONSTANT = 10.0


@dataclass(frozen=True)
class Ridge:
    """Each table has a column for each target."""

    word_weights: np.ndarray
    dense_weights: np.ndarray
    bias: np.ndarray

    def __call__(self, profile: Profile) -> np.ndarray:
        """Views x targets."""
        words = profile.words @ self.word_weights[profile.word_columns]
        return words + np.hstack(profile.dense) @ self.dense_weights + self.bias


def fit_ridge(
    users: Iterable[tuple[int, Profile]], count: int, targets: np.ndarray, vocabulary: int
) -> tuple[Ridge, np.ndarray]:
    """Fit `count` users, given with their rows of `targets`, which are NaN where unknown.

    Also returns how much each user's own label adds to their output. Without it, the output is
    exactly that of a fit that left them out.
    """
    blocks = -(-count // BLOCK_USERS)
    totals: list[np.ndarray] = [np.zeros(())] * 3
    labelled, own_share = np.zeros(targets.shape[1]), np.zeros(targets.shape)
    stream = iter(users)
    while block := list(islice(stream, -(-count // blocks))):
        rows, profiles = zip(*block, strict=True)
        tables, own = _fit_block(profiles, targets[list(rows)], vocabulary, blocks)
        weights = np.isfinite(targets[list(rows)]).sum(0)
        totals = [total + table * weights for total, table in zip(totals, tables, strict=True)]
        own_share[list(rows)] = own * weights
        labelled += weights
    labelled = labelled.clip(min=1)
    return Ridge(*((total / labelled).astype(np.float32) for total in totals)), own_share / labelled


def _fit_block(
    profiles: Sequence[Profile], targets: np.ndarray, vocabulary: int, blocks: int
) -> tuple[list[np.ndarray], np.ndarray]:
    from scipy import sparse  # Scoring starts sooner without SciPy.

    words = sparse.csr_matrix(
        (
            np.concatenate([profile.words[0] for profile in profiles]),
            np.concatenate([profile.word_columns for profile in profiles]),
            np.cumsum([0, *(len(profile.word_columns) for profile in profiles)]),
        ),
        shape=(len(profiles), vocabulary),
    )
    dense = [np.vstack(part) for part in zip(*(profile.dense for profile in profiles), strict=True)]
    kernels = [(words @ words.T).toarray(), *(part @ part.T for part in dense)]
    # Without a middle layer, or any layer, a mixture has fewer weights.
    mixtures = _MIXTURES[:, [0, 1, *range(5 - len(dense), 4)]]
    duals, own = np.zeros(targets.shape), np.zeros(targets.shape)
    chosen = np.zeros((len(kernels), targets.shape[1]))
    known = np.isfinite(targets)
    for rows in np.unique(known[:, known.any(0)], axis=1).T:
        traits = (rows == known.T).all(1)
        cells = np.ix_(rows, traits)
        among = [kernel[np.ix_(rows, rows)] for kernel in kernels]
        fits = (
            (*_ridge(among, mixture / mixture.sum(), targets[cells], blocks), mixture)
            for mixture in mixtures
        )
        _, duals[cells], own[cells], mixture = min(fits, key=lambda fit: fit[0])
        chosen[:, traits] = (mixture / mixture.sum())[:, None]
    dense_weights = [part.T @ duals * share for part, share in zip(dense, chosen[1:], strict=True)]
    return [words.T @ duals * chosen[0], np.vstack(dense_weights), _CONSTANT * duals.sum(0)], own


def _ridge(
    kernels: list[np.ndarray], mixture: np.ndarray, targets: np.ndarray, blocks: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """The least leave-one-out error over the penalties, the duals, and each label's own share.

    With G = (K + penalty I)^-1, the duals are a = G y, and user i's error when left out is
    a_i / G_ii.
    """
    kernel = np.full(kernels[0].shape, _CONSTANT)
    for weight, part in zip(mixture, kernels, strict=True):
        kernel += weight * part
    values, axes = np.linalg.eigh(kernel)
    rotated, squares = axes.T @ targets, axes**2

    def solve(penalty: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inverse = 1 / (values[:, None] + penalty)
        duals = axes @ (rotated * inverse)
        return duals, duals / (squares @ inverse)

    errors = np.array([np.mean(solve(penalty)[1] ** 2, axis=0) for penalty in _PENALTIES])
    # Averaging takes out variance, so that each block can be penalised less.
    penalties = _PENALTIES[errors.argmin(0)] / blocks
    duals, errors_left_out = solve(penalties)
    return float(errors.min(0).sum()), duals, errors_left_out - penalties * duals
