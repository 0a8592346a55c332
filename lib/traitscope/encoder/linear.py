"""The ways to apply a dense layer, and which of them suits a device."""

import platform

import torch
from torch import Tensor
from torch.nn import functional as F

from traitscope.encoder.settings import Precision
from traitscope.errors import TraitscopeError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "int8": torch.float32}
# oneDNN compiles a kernel for each number of rows, so they are padded to a multiple of this.
_ROWS = 32


def has_onednn(device: str) -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return device == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


def choose_precision(wanted: Precision, device: str) -> Precision:
    if wanted == "int8" and not has_onednn(device):
        raise TraitscopeError("encoder.precision=int8 is for x86 processors. Use auto.")
    if wanted != "auto":
        return wanted
    if device.startswith("cuda"):
        has_units = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_units = torch.cpu._is_avx512_bf16_supported()
    return "bf16" if has_units else "fp32"


class Linear:
    """On any device, and with gradients."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        self._weight, self._bias = weight.to(dtype), bias.to(dtype)

    def __call__(self, states: Tensor, *, gelu: bool = False) -> Tensor:
        result = F.linear(states.to(self._weight.dtype), self._weight, self._bias)
        return F.gelu(result) if gelu else result


class PrepackedLinear(Linear):
    """For inference on a processor: the weights are laid out for oneDNN once, not in each call."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), 512)
        self._bias = bias.to(dtype)

    def __call__(self, states: Tensor, *, gelu: bool = False) -> Tensor:
        rows = states.new_empty((padded(len(states)), states.shape[1]), dtype=self._bias.dtype)
        rows[: len(states)], rows[len(states) :] = states, 0
        how: tuple = ("gelu", [], "none") if gelu else ("none", [], "")
        result = torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, *how)
        return result[: len(states)]


def padded(rows: int) -> int:
    return -(-rows // _ROWS) * _ROWS


def inference_linear(weight: Tensor, bias: Tensor, precision: Precision) -> Linear:
    if precision == "int8":
        from traitscope.encoder.int8 import Int8Linear

        return Int8Linear(weight, bias)
    is_supported = has_onednn(weight.device.type) and (
        precision == "fp32" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    return (PrepackedLinear if is_supported else Linear)(weight, bias, DTYPES[precision])
