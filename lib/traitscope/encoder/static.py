"""A static encoder: a vector for each token, and a post is the mean of its tokens' vectors."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from traitscope.encoder.choices import Pooling, Precision
from traitscope.encoder.files import CONFIG, WEIGHTS
from traitscope.encoder.packed import Packed


class StaticTable(nn.Module):
    """Stands where a transformer would. It is stored in a byte for each number."""

    vectors: Tensor
    is_prepared = True

    def __init__(self, vectors: Tensor, config: dict[str, Any]) -> None:
        super().__init__()
        self._config = config
        self.width: int = vectors.shape[1]
        self.register_buffer("vectors", vectors)

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any]) -> "StaticTable":
        stored = load_file(folder / WEIGHTS)
        return cls(stored["steps"] * stored["scales"], config)

    def save(self, folder: Path) -> None:
        vectors = self.vectors.cpu()
        scales = vectors.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
        steps = (vectors / scales).round().to(torch.int8)
        save_file({"steps": steps.contiguous(), "scales": scales}, folder / WEIGHTS)
        (folder / CONFIG).write_text(json.dumps(self._config, indent=1), encoding="utf-8")

    def forward(self, posts: Packed, pooling: Pooling, precision: Precision) -> Tensor:
        """It has one way to pool, and one precision."""
        ids = posts.ids[: sum(posts.lengths)]
        return F.embedding_bag(ids, self.vectors, posts.offsets[:-1], mode="mean")
