"""A dense layer in 8-bit integers. Each token has its own scale, so no post affects another.

A user's score is a mean over many tokens, so the rounding errors that matter are those that all
posts share. `[CLS]` and `[SEP]` are the worst: they are large, and much the same in every post.
So the product of the typical token in each role is computed once, in floats, and only a token's
departure from it is rounded. Wide input channels are narrowed at the weights' expense, as in
SmoothQuant (Xiao et al., 2023).
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from traitscope.encoder.linear import Linear
from traitscope.encoder.packed import ROLES, Packed
from traitscope.performance import vectorised

_LARGEST_WEIGHT = 127
# Added to each channel's spread, as a share of their mean: one may be quiet in a sample by chance.
_SPREAD_FLOOR = 0.5


class Int8Linear(Linear):
    def __init__(self, weight: Tensor, bias: Tensor, states: Tensor, posts: Packed) -> None:
        """`states` are the layer's inputs for some typical `posts`."""
        roles = torch.from_numpy(posts.roles)
        centres = torch.stack([states[roles == role].mean(0) for role in range(ROLES)]).nan_to_num()
        spread = (states - centres[roles]).square().mean(0).sqrt()
        spread += _SPREAD_FLOOR * spread.mean() + 1e-6
        units = (spread / weight.abs().amax(0).clamp(min=1e-6)).sqrt()
        self._centres, self._per_unit = centres.numpy(), (1 / units).numpy()
        self._of_centres = F.linear(centres, weight, bias).numpy()
        self._product = _Product(weight * units)

    def __call__(self, states: Tensor, posts: Packed, *, gelu: bool = False) -> Tensor:
        top = 255 if has_vnni() else 127
        levels, steps, lows = _quantise(
            states.contiguous().numpy(), posts.roles, self._centres, self._per_unit, top
        )
        result = self._product(torch.from_numpy(levels))
        _restore(result.numpy(), posts.roles, self._of_centres, steps, lows, self._product.sums)
        return torch.ops.aten.gelu_(result) if gelu else result


class _Product:
    """Of unsigned bytes with weights that are rounded to a scale for each output."""

    def __init__(self, weight: Tensor) -> None:
        scales = weight.abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        rounded = (weight / scales[:, None]).round_()
        laid_out = torch.ops.onednn.qlinear_prepack(rounded.to(torch.int8), None)
        self._weights = laid_out, scales, torch.zeros(len(weight), dtype=torch.int64)
        self.sums = (rounded.sum(1) * scales).numpy()

    def __call__(self, levels: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        )


@cache
def has_vnni() -> bool:
    """Without it, oneDNN sums pairs of products in 16 bits, which whole bytes overflow."""
    total = _Product(torch.ones(16, 64))(torch.full((16, 64), 255, dtype=torch.uint8))
    return bool(total.min() > 0.99 * 255 * 64)


@vectorised
def _quantise(
    states: np.ndarray, roles: np.ndarray, centres: np.ndarray, per_unit: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A token's departure from its centre, in units, is about `low + step * level`."""
    levels, row = np.empty(states.shape, np.uint8), np.empty_like(per_unit)
    signed, unsigned = row.view(np.int32), row.view(np.uint32)
    steps, lows = np.empty(len(states), np.float32), np.empty(len(states), np.float32)
    for token in range(len(states)):
        role = roles[token]
        for i in range(len(row)):
            row[i] = (states[token, i] - centres[role, i]) * per_unit[i]
        # Floats' extremes are not vectorised. As bits, the highest is the largest signed number,
        # and the lowest the largest unsigned one.
        highest, lowest = np.int32(0), np.uint32(2**31)
        for i in range(len(row)):
            highest, lowest = max(highest, signed[i]), max(lowest, unsigned[i])
        low, high = np.uint32(lowest).view(np.float32), np.int32(highest).view(np.float32)
        steps[token], lows[token] = (high - low + 1e-12) / top, low
        per_step = np.float32(1) / steps[token]
        for i in range(len(row)):
            levels[token, i] = np.int32((row[i] - low) * per_step + np.float32(0.5))
    return levels, steps, lows


@vectorised
def _restore(
    result: np.ndarray,
    roles: np.ndarray,
    of_centres: np.ndarray,
    steps: np.ndarray,
    lows: np.ndarray,
    sums: np.ndarray,
) -> None:
    for token in range(len(result)):
        role, step, low = roles[token], steps[token], lows[token]
        for i in range(len(sums)):
            result[token, i] = result[token, i] * step + low * sums[i] + of_centres[role, i]
