"""The refined reading: a public transformer with a low-rank adapter reads each sentence."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load

from traitscope.encoder.adapter import Adapter, merge
from traitscope.encoder.model import Encoder
from traitscope.encoder.transformer import PackedBert
from traitscope.pen.spelling import EMOJI
from traitscope.settings.den import EncoderSettings

_EMOJI = re.compile(EMOJI)


def with_emoji_named(sentences: Sequence[str]) -> list[str]:
    """A transformer knows "crying face" far better than its bytes."""
    return [_EMOJI.sub(lambda e: f"({unicodedata.name(e[0], '').lower()})", s) for s in sentences]


class RefinedReader:
    def __init__(self, adapter: Adapter, settings: EncoderSettings, device: str) -> None:
        self.encoder = Encoder(settings, device)
        merge(adapter, cast(PackedBert, self.encoder.transformer))
        self._weight, self._bias = (adapter[name].float().cpu() for name in ("weight", "bias"))

    def shares(self, sentences: Sequence[str]) -> NDArray[np.float64]:
        """For each sentence: those of the traits, then the neutral rest."""
        step = 8 * self.encoder.posts_at_once
        parts = [np.zeros((0, len(self._bias)))]
        for start in range(0, len(sentences), step):
            parts.append(self._shares(with_emoji_named(sentences[start : start + step])))
        return np.concatenate(parts)

    def _shares(self, texts: list[str]) -> NDArray[np.float64]:
        """A sentence that is too long for the transformer is the mean of its equal pieces."""
        pieces = self.encoder.tokenizer.cut(texts)
        counts = np.bincount(pieces.owners)
        vectors = self.encoder.embed_tokens(pieces.ids)
        shares = (torch.from_numpy(vectors) @ self._weight.T + self._bias).double().softmax(1)
        return np.add.reduceat(shares.numpy(), counts.cumsum() - counts) / counts[:, None]


@lru_cache(maxsize=1)
def refined_reader(adapter: bytes, settings: EncoderSettings, device: str) -> RefinedReader:
    """A process keeps one, since it takes seconds to load."""
    return RefinedReader(load(adapter), settings, device)
