"""Attention within each of the packed posts."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

import torch
from torch import Tensor
from torch.nn import functional as F

from traitscope.encoder.packed import Packed


def attend(posts: Packed, projected: Tensor, heads: int, dropout: float) -> Tensor:
    """`projected` has each token's query, key and value side by side."""
    parts = projected.unflatten(1, (3, heads, -1))
    if not dropout and (in_one_call := _varlen(parts.device, parts.dtype)):
        longest = max(posts.lengths)
        return in_one_call(
            *parts.unbind(1), posts.offsets, posts.offsets, longest, longest
        ).flatten(1)
    runs = [_attend_in_run(run, dropout) for run in posts.by_run(parts)]
    return (runs[0] if len(runs) == 1 else torch.cat(runs)).flatten(1)


def _attend_in_run(run: Tensor, dropout: float) -> Tensor:
    if run.is_cpu and run.dtype == torch.bfloat16:
        # At a post's length, two plain products take half the time of torch's fused kernel.
        query, key, value = run.permute(2, 0, 3, 1, 4).contiguous().flatten(1, 2)
        scores = torch.baddbmm(
            query.new_zeros(()), query, key.mT, beta=0, alpha=key.shape[2] ** -0.5
        )
        attended = (F.dropout(scores.softmax(-1), dropout) @ value).unflatten(0, (len(run), -1))
    else:
        query, key, value = run.permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, dropout_p=dropout)
    return attended.transpose(1, 2).flatten(0, 1)


@cache
def _varlen(device: torch.device, dtype: torch.dtype) -> Callable[..., Tensor] | None:
    """FlashAttention over posts of any lengths: in bf16 on a recent GPU, from torch 2.10."""
    if device.type != "cuda" or dtype != torch.bfloat16 or torch.__version__ < "2.10":
        return None
    has_flash = torch.backends.cuda.is_flash_attention_available()
    is_recent = torch.cuda.get_device_capability(device) >= (8, 0)
    return (
        import_module("torch.nn.attention.varlen").varlen_attn if has_flash and is_recent else None
    )
