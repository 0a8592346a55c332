"""Fits a static table to a transformer.

With A the posts' token shares, Y the transformer's vectors and W the posts' lengths, the table is

    E = argmin |W^1/2 (A E - Y)|^2 + penalty |E - P|^2

where P has the transformer's vector of each token by itself, which a rare token thus keeps.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from traitscope.encoder.files import STATIC_TYPE
from traitscope.encoder.model import Encoder
from traitscope.encoder.static import StaticTable
from traitscope.lists import Lists

# A token's own vector counts as much as three uses of it in posts of 30 tokens.
_PENALTY = 0.1
_STEPS = 40
_HELD_OUT_EVERY = 20
_POSTS_FOR_AXES = 20_000


@torch.no_grad()
def distil(
    teacher: Encoder, texts: Sequence[str], width: int, source: dict[str, str], folder: Path
) -> float:
    """Write an encoder to `folder`, and return its R² on posts that it was not fitted to.

    `source` is the teacher's `name` and `revision`.
    """
    posts = teacher.tokenizer.cut(texts).ids
    posts = posts.take(np.random.default_rng(0).permutation(len(posts)))
    first = teacher(posts.between(0, _POSTS_FOR_AXES))
    reduce = _principal_axes(first, teacher.parts, width)

    def encode(some: Lists) -> Tensor:
        step = teacher.posts_at_once
        parts = [reduce(teacher(some.between(at, at + step))) for at in range(0, len(some), step)]
        return torch.cat([reduce(first[:0]), *parts])

    targets = torch.cat([reduce(first), encode(posts.between(len(first), len(posts)))])
    held = max(1, len(posts) // _HELD_OUT_EVERY)
    fitted = posts.between(held, len(posts))
    table = fit_table(fitted, targets[held:], encode(teacher.tokenizer.each_token()))
    errors = _Shares(posts.between(0, held), table).means(table) - targets[:held]
    explained = 1 - float(errors.square().sum() / targets[:held].square().sum())

    folder.mkdir(parents=True, exist_ok=True)
    config = {"model_type": STATIC_TYPE, "teacher": source, "posts": len(fitted)}
    StaticTable(table, config | {"held_out_r2": round(explained, 4)}).save(folder)
    teacher.tokenizer.save(folder)
    return explained


def fit_table(posts: Lists, targets: Tensor, alone: Tensor) -> Tensor:
    """By conjugate gradients on the normal equations, each column for itself."""
    shares, prior = _Shares(posts, alone), alone - alone.mean(0)
    guess = shares.means(prior)
    guess -= guess.mean(0)
    # A token weighs more or less in a post than its share of it.
    table = prior * (guess * targets).sum() / guess.square().sum()
    left = shares.sums_by_token(targets - shares.means(table))
    diagonal = shares.sums_by_token(1 / shares.lengths) + _PENALTY
    direction = left / diagonal
    size = (left * direction).sum(0)
    for _ in range(_STEPS):
        change = shares.sums_by_token(shares.means(direction)) + _PENALTY * direction
        step = size / (direction * change).sum(0).clamp(min=1e-30)
        table, left = table + step * direction, left - step * change
        size, before = (left.square() / diagonal).sum(0), size
        direction = left / diagonal + size / before.clamp(min=1e-30) * direction
    return table


class _Shares:
    """Products with A, and with the transpose of W A, which holds the tokens' counts."""

    def __init__(self, posts: Lists, table: Tensor) -> None:
        lengths = torch.tensor(posts.lengths, device=table.device)
        self.lengths = lengths[:, None].to(table.dtype)
        self._ids = torch.tensor(posts.values).to(lengths)
        self._starts = lengths.cumsum(0) - lengths
        self._posts = torch.repeat_interleave(lengths)[self._ids.argsort(stable=True)]
        uses = self._ids.bincount(minlength=len(table))
        self._token_starts = uses.cumsum(0) - uses

    def means(self, table: Tensor) -> Tensor:
        return F.embedding_bag(self._ids, table, self._starts, mode="mean")

    def sums_by_token(self, rows: Tensor) -> Tensor:
        return F.embedding_bag(self._posts, rows, self._token_starts, mode="sum")


def _principal_axes(vectors: Tensor, parts: int, width: int) -> Callable[[Tensor], Tensor]:
    """Each of the teacher's pooled layers gets the same variance first."""
    centre = vectors.mean(0)
    layers = (vectors - centre).unflatten(1, (parts, -1))
    scales = layers.square().mean((0, 2), keepdim=True).clamp(min=1e-12).rsqrt()
    evened = (layers * scales).flatten(1).double()
    axes = torch.linalg.eigh(evened.T @ evened).eigenvectors.flip(1)[:, :width].float()
    axes *= scales.expand(1, *layers.shape[1:]).reshape(-1, 1)
    return lambda rows: (rows - centre) @ axes
