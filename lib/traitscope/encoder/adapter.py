"""Low-rank adapters (Hu et al., 2022): a small, learnt change to a BERT's dense layers."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from traitscope.encoder.choices import Precision
from traitscope.encoder.files import CONFIG
from traitscope.encoder.linear import DTYPES
from traitscope.encoder.packed import Packed
from traitscope.encoder.transformer import PackedBert

# For each changed layer, `LAYER:up` and `LAYER:down`, whose product is added to its weight.
Adapter = Mapping[str, Tensor]


class AdaptingBert(PackedBert):
    """While it learns, its `adapter` runs beside the frozen weights, which need no gradient.

    The adapter is of the `top_layers`, and starts by changing nothing.
    """

    def __init__(self, folder: Path, top_layers: int, rank: int, device: str) -> None:
        config = json.loads((folder / CONFIG).read_bytes())
        super().__init__(folder, config)
        self.requires_grad_(False).to(device).eval()
        self.adapter: dict[str, Tensor] = {}
        self._frozen: dict[tuple[str, ...], list[Tensor]] = {}
        for name, weight in self.weights.items():
            layer = re.fullmatch(r"(encoder/layer/(\d+)/.*)/weight", name)
            if (
                layer
                and weight.dim() == 2
                and int(layer[2]) >= config["num_hidden_layers"] - top_layers
            ):
                outputs, inputs = weight.shape
                down, up = torch.randn(rank, inputs) / inputs**0.5, torch.zeros(outputs, rank)
                self.adapter[f"{layer[1]}:down"] = down.to(device).requires_grad_()
                self.adapter[f"{layer[1]}:up"] = up.to(device).requires_grad_()

    def _linear(
        self, precision: Precision, posts: Packed, states: Tensor, *names: str, gelu: bool = False
    ) -> Tensor:
        if f"{names[0]}:up" not in self.adapter:
            with torch.no_grad():
                return super()._linear(precision, posts, states, *names, gelu=gelu)
        dtype = DTYPES[precision]
        if names not in self._frozen:
            self._frozen[names] = [part.to(dtype) for part in self._joined(names)]
        down = torch.cat([self.adapter[f"{name}:down"] for name in names]).to(dtype)
        up = torch.block_diag(*(self.adapter[f"{name}:up"] for name in names)).to(dtype)
        states = states.to(dtype)
        result = F.linear(states, *self._frozen[names]).addmm_(states @ down.T, up.T)
        return F.gelu(result) if gelu else result


@torch.no_grad()
def merge(adapter: Adapter, transformer: PackedBert) -> None:
    """Adds it to the weights, before their first use, so that it costs no time."""
    for name, weight in transformer.weights.items():
        layer = name.removesuffix("/weight")
        if f"{layer}:up" in adapter:
            weight.addmm_(adapter[f"{layer}:up"].to(weight), adapter[f"{layer}:down"].to(weight))
