"""Ridge regression on a user's words, category rates and mean post."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from traitscope.den.features import Profile

# Users are fitted in blocks of at most this many, and the blocks' weights are averaged, so that
# memory is bounded (Zhang, Duchi and Wainwright, 2013).
BLOCK_USERS = 8192
# The mixture and penalty are chosen on this many, since each try takes time cubic in their number.
_USERS_FOR_A_CHOICE = 1536
_PENALTIES = 2.0 ** np.arange(-2, 6.5, 0.5)
# The weights of words, categories, the middle layer and the last layer: from topic to style.
_MIXTURES = np.array([[1, 0.04, 0.08, 0.12], [1, 0.05, 0.2, 0.25], [1, 0.2, 0.6, 0.4]])
# A constant feature this large leaves the intercept all but free.
_CONSTANT = 10.0
# A word that this share of the users wrote is multiplied faster as a dense column.
_DENSE_SHARE = 0.04
_COLUMNS_AT_ONCE = 4096
# Of the words that enough users wrote, the share that goes most with the labels is penalised less.
_FEWEST_WRITERS = 25
_TELLING_SHARE = 0.05
_EMPHASIS, _MOST_EMPHASIS = 0.7, 2.0


@dataclass(frozen=True)
class Ridge:
    """Each table has a column for each target."""

    word_weights: np.ndarray
    dense_weights: np.ndarray
    bias: np.ndarray
    # With these, each word's weights are whole multiples of its scale.
    word_scales: np.ndarray | None = None

    def __call__(self, profile: Profile) -> np.ndarray:
        """Views x targets, for each user in turn."""
        weights = self.weights_of(profile.word_columns)
        users = (slice(*own) for own in pairwise([0, *profile.cuts, len(weights)]))
        words = np.concatenate([profile.words[:, own] @ weights[own] for own in users])
        return words + np.concatenate(profile.dense, 1) @ self.dense_weights + self.bias

    def weights_of(self, columns: np.ndarray) -> np.ndarray:
        return self._scaled.take(columns, axis=0)

    @cached_property
    def _scaled(self) -> np.ndarray:
        scales = self.word_scales
        return self.word_weights if scales is None else self.word_weights * scales[:, None]

    def in_bytes(self) -> "Ridge":
        """A quarter of the size. No weight moves by more than 0.4% of its word's largest."""
        scales = np.abs(self.word_weights).max(1).clip(min=1e-12) / 127
        steps = (self.word_weights / scales[:, None]).round().astype(np.int8)
        return replace(self, word_weights=steps, word_scales=scales)


def fit_ridge(
    users: Iterable[tuple[int, Profile]],
    count: int,
    targets: np.ndarray,
    vocabulary: int,
    contrasts: Sequence[Profile] = (),
    device: torch.device | str = "cpu",
) -> tuple[Ridge, np.ndarray]:
    """Fit `count` users, given with their rows of `targets`, which are NaN where unknown.

    No output changes when a multiple of one of the `contrasts` is added to a profile.

    Also returns how much each user's own label adds to their output. Without it, the output is
    exactly that of a fit that left them out, and that stressed no words.
    """
    blocks = -(-count // BLOCK_USERS)
    totals: list[np.ndarray] = [np.zeros(())] * 3
    labelled, own_share = np.zeros(targets.shape[1]), np.zeros(targets.shape)
    stream = iter(users)
    while block := list(islice(stream, -(-count // blocks))):
        rows, profiles = zip(*block, strict=True)
        tables, own = _fit_block(
            [*profiles, *contrasts], targets[list(rows)], vocabulary, blocks, device
        )
        weights = np.isfinite(targets[list(rows)]).sum(0)
        totals = [total + table * weights for total, table in zip(totals, tables, strict=True)]
        own_share[list(rows)] = own * weights
        labelled += weights
    labelled = labelled.clip(min=1)
    return Ridge(*((total / labelled).astype(np.float32) for total in totals)), own_share / labelled


def _fit_block(
    profiles: Sequence[Profile],
    targets: np.ndarray,
    vocabulary: int,
    blocks: int,
    device: torch.device | str,
) -> tuple[list[np.ndarray], np.ndarray]:
    """The profiles that follow those of the `targets` are contrasts."""
    from scipy import sparse  # Scoring starts sooner without SciPy.

    words = sparse.csr_matrix(
        (
            np.concatenate([profile.words[0] for profile in profiles], dtype=np.float32),
            np.concatenate([profile.word_columns for profile in profiles]),
            np.cumsum([0, *(len(profile.word_columns) for profile in profiles)]),
        ),
        shape=(len(profiles), vocabulary),
    )
    dense = [np.vstack(part) for part in zip(*(profile.dense for profile in profiles), strict=True)]
    parts = (torch.tensor(part, dtype=torch.float32, device=device) for part in dense)
    kernels = [_products(words, device), *(part @ part.T for part in parts)]
    # Without a middle layer, or any layer, a mixture has fewer weights.
    mixtures = _MIXTURES[:, [0, 1, *range(5 - len(dense), 4)]]
    mixtures = mixtures / mixtures.sum(1, keepdims=True)
    word_weights, own = np.zeros((vocabulary, targets.shape[1])), np.zeros(targets.shape)
    dense_weights = [np.zeros((part.shape[1], targets.shape[1])) for part in dense]
    bias, known = np.zeros(targets.shape[1]), np.isfinite(targets)

    def with_contrasts(rows: np.ndarray) -> np.ndarray:
        return np.append(rows, np.arange(len(targets), len(profiles)))

    def mixed(mixture: np.ndarray, rows: np.ndarray) -> Tensor:
        among = torch.tensor(with_contrasts(rows), device=device)
        kernel = torch.zeros(len(among), len(among), device=device)
        for weight, part in zip(mixture.tolist(), kernels, strict=True):
            kernel.add_(part[among].index_select(1, among), alpha=weight)
        return kernel

    for is_known in np.unique(known[:, known.any(0)], axis=1).T:
        rows, traits = np.flatnonzero(is_known), (is_known == known.T).all(1)
        labels = targets[:, traits]
        some = np.random.default_rng(0).permutation(rows)[:_USERS_FOR_A_CHOICE]
        errors = np.array([_errors_by_penalty(mixed(m, some), labels[some]) for m in mixtures])
        best = np.unravel_index(errors.argmin(), errors.shape)
        # Averaging takes out variance, so that each block can be penalised less.
        mixture, penalty = mixtures[best[0]], float(_PENALTIES[best[1]]) / blocks
        kernel, among = mixed(mixture, rows), with_contrasts(rows)
        left_out = _errors_left_out(kernel, labels[rows], penalty)
        emphasis = _emphasis(words[rows], labels[rows], left_out)
        telling, written = np.flatnonzero(emphasis), words[among]
        stressed = written[:, telling] @ sparse.diags(emphasis[telling] ** 0.5, dtype=np.float32)
        kernel.add_(_products(stressed, device), alpha=mixture[0])
        duals = _duals(kernel, labels[rows], penalty)
        word_weights[:, traits] = written.T @ duals * (mixture[0] * (1 + emphasis[:, None]))
        for table, part, weight in zip(dense_weights, dense, mixture[1:], strict=True):
            table[:, traits] = part[among].T @ duals * weight
        bias[traits] = _CONSTANT * duals[: len(rows)].sum(0)
        own[np.ix_(rows, traits)] = left_out - penalty * duals[: len(rows)]
    return [word_weights, np.vstack(dense_weights), bias], own


def _products(words: Any, device: torch.device | str) -> Tensor:
    """Of all rows of a sparse matrix."""
    by_word = words.tocsc()
    is_common = np.diff(by_word.indptr) > _DENSE_SHARE * words.shape[0]
    rare, common = by_word[:, ~is_common].tocsr(), by_word[:, is_common]
    kernel = (rare @ rare.T).toarray()
    for start in range(0, common.shape[1], _COLUMNS_AT_ONCE):
        some = common[:, start : start + _COLUMNS_AT_ONCE].toarray()
        kernel += some @ some.T
    return torch.from_numpy(kernel).to(device)


def _emphasis(words: Any, labels: np.ndarray, errors_left_out: np.ndarray) -> np.ndarray:
    """For each word, how much its prior variance grows. Ridge alone spreads weight too evenly.

    It follows the word's squared z against each label, by how well that label can be predicted.
    """
    users, emphasis = len(labels), np.zeros(words.shape[1])
    variances = labels.var(0).clip(min=1e-12)
    explained = (1 - np.mean(errors_left_out**2, 0) / variances).clip(min=0)
    common = np.flatnonzero(words.getnnz(0) >= _FEWEST_WRITERS)
    if not (len(common) and explained.any()):
        return emphasis
    words = words[:, common].astype(float)
    squares = np.ravel(words.power(2).sum(0)) - np.ravel(words.sum(0)) ** 2 / users
    z_squared = (words.T @ (labels - labels.mean(0))) ** 2 / variances
    strength = z_squared @ (explained / explained.sum()) / squares.clip(min=1e-12)
    excess = strength - np.quantile(strength, 1 - _TELLING_SHARE)
    emphasis[common] = (_EMPHASIS * excess).clip(0, _MOST_EMPHASIS)
    return emphasis


def _blind(kernel: Tensor, users: int) -> tuple[Tensor, Tensor]:
    """The kernel is of the users, and then of the contrasts, which are projected out of it.

    Also returns how much of each contrast each user has.
    """
    across = kernel[users:, :users]
    along = torch.linalg.pinv(kernel[users:, users:], rtol=1e-5, hermitian=True) @ across
    return kernel[:users, :users].addmm(across.T, along, alpha=-1).add_(_CONSTANT), along


def _factor(kernel: Tensor, penalty: float) -> Tensor:
    kernel.diagonal().add_(penalty)
    return torch.linalg.cholesky(kernel)


def _duals(kernel: Tensor, labels: np.ndarray, penalty: float) -> np.ndarray:
    """Of the users, and then of the contrasts."""
    blind, along = _blind(kernel, len(labels))
    blind, along = blind.double(), along.double()
    duals = torch.cholesky_solve(blind.new_tensor(labels), _factor(blind, penalty))
    return torch.cat([duals, -along @ duals]).cpu().numpy()


def _errors_left_out(kernel: Tensor, labels: np.ndarray, penalty: float) -> np.ndarray:
    """With G = (K + penalty I)^-1, user i's error when left out is (G y)_i / G_ii."""
    inverse = torch.cholesky_inverse(_factor(_blind(kernel, len(labels))[0], penalty))
    return (inverse @ kernel.new_tensor(labels) / inverse.diagonal()[:, None]).cpu().numpy()


def _errors_by_penalty(kernel: Tensor, labels: np.ndarray) -> list[float]:
    """The mean square of `_errors_left_out` for each of the penalties, from one decomposition."""
    values, axes = torch.linalg.eigh(_blind(kernel, len(labels))[0])
    rotated, squares = axes.T @ kernel.new_tensor(labels), axes**2
    inverses = (1 / (values[:, None] + penalty) for penalty in _PENALTIES.tolist())
    return [
        float((axes @ (rotated * each) / (squares @ each)).square().mean()) for each in inverses
    ]
