"""The refined reading: a public transformer with a low-rank adapter reads each sentence."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load
from torch import Tensor

from traitscope.encoder.model import Encoder
from traitscope.pen.spelling import EMOJI
from traitscope.settings.den import EncoderSettings

Adapter = Mapping[str, Tensor]
_EMOJI = re.compile(EMOJI)


def with_emoji_named(sentences: Sequence[str]) -> list[str]:
    """A transformer knows "crying face" far better than its bytes."""
    return [_EMOJI.sub(lambda e: f"({unicodedata.name(e[0], '').lower()})", s) for s in sentences]


def adapted_weights(encoder: Encoder, adapter: Adapter) -> dict[str, Tensor]:
    """Those of the encoder's weights that the adapter changes, by their names in the encoder."""
    return {
        name: weight + adapter[f"{name}:up"].to(weight) @ adapter[f"{name}:down"].to(weight)
        for name, weight in encoder.named_parameters()
        if f"{name}:up" in adapter
    }


class RefinedReader:
    def __init__(self, adapter: Adapter, settings: EncoderSettings, device: str) -> None:
        self.encoder = Encoder(settings, device)
        with torch.no_grad():
            self.encoder.load_state_dict(adapted_weights(self.encoder, adapter), strict=False)
        self._weight, self._bias = (adapter[name].float().cpu() for name in ("weight", "bias"))

    def shares(self, sentences: Sequence[str]) -> NDArray[np.float64]:
        """For each sentence: those of the traits, then the neutral rest."""
        step = 8 * self.encoder.posts_at_once
        parts = [np.zeros((0, len(self._bias)))]
        for start in range(0, len(sentences), step):
            texts = with_emoji_named(sentences[start : start + step])
            vectors = torch.from_numpy(self.encoder.embed(texts))
            parts.append((vectors @ self._weight.T + self._bias).double().softmax(1).numpy())
        return np.concatenate(parts)


@lru_cache(maxsize=1)
def refined_reader(adapter: bytes, settings: EncoderSettings, device: str) -> RefinedReader:
    """A process keeps one, since it takes seconds to load."""
    return RefinedReader(load(adapter), settings, device)
