"""A dense layer in 8-bit integers. Each token has its own scale, so no post affects another."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from traitscope.compiled import vectorised
from traitscope.encoder.linear import Linear, padded


class Int8Linear(Linear):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        # Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights would overflow.
        largest = 127 if torch.cpu._is_vnni_supported() else 63
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / largest
        rounded = (weight / self._scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._sums = (rounded.sum(1) * self._scales).numpy()
        self._bias = bias.detach()

    def __call__(self, states: Tensor, *, gelu: bool = False) -> Tensor:
        levels = torch.empty((padded(len(states)), states.shape[1]), dtype=torch.uint8)
        steps, lows = _quantise(states.contiguous().numpy(), levels.numpy())
        weights = self._weight, self._scales, self._zeros
        result = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )[: len(states)]
        _restore(result.numpy(), steps, lows, self._sums, self._bias.numpy())
        return F.gelu(result) if gelu else result


@vectorised
def _quantise(states: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fills `levels`, so that a token is about `low + step * level`."""
    steps, lows = np.empty(len(states), np.float32), np.empty(len(states), np.float32)
    for token in range(len(states)):
        row, low, high = states[token], np.float32(0), np.float32(0)
        for i in range(len(row)):
            low = row[i] if row[i] < low else low
            high = row[i] if row[i] > high else high
        steps[token], lows[token] = (high - low + 1e-12) / 255, low
        per_step = np.float32(1) / steps[token]
        for i in range(len(row)):
            levels[token, i] = np.int32((row[i] - low) * per_step + np.float32(0.5))
    return steps, lows


@vectorised
def _restore(
    result: np.ndarray, steps: np.ndarray, lows: np.ndarray, sums: np.ndarray, bias: np.ndarray
) -> None:
    for token in range(len(result)):
        step, low = steps[token], lows[token]
        for i in range(len(bias)):
            result[token, i] = result[token, i] * step + low * sums[i] + bias[i]
