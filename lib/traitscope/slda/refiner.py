"""The refinement of a model of format 1: a linear head on the encoder's vectors.

A refined share is the mean of the head's and the topic model's.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from traitscope.settings.den import EncoderSettings
from traitscope.slda.inference import NO_LABEL, Matrix
from traitscope.store.location import Location
from traitscope.text.words import remove_links_and_mentions

if TYPE_CHECKING:
    from traitscope.encoder.model import Encoder

_POSTS_AT_ONCE = 10_000
# The head labels a post by itself only when it sees this much more than in the average post.
_CLEAR_EXCESS = 0.2


@lru_cache(maxsize=1)
def _encoder(settings: EncoderSettings, device: str) -> Encoder:
    from traitscope.encoder.model import Encoder

    return Encoder(settings, device)


def _unit_vectors(texts: pa.Array, encoder: EncoderSettings, device: str) -> Matrix:
    vectors = _encoder(encoder, device).embed(remove_links_and_mentions(texts).to_pylist())
    return vectors.astype(np.float64) / np.linalg.norm(vectors, axis=1, keepdims=True)


@dataclass(frozen=True)
class Refiner:
    """The head gives `mean_shares + (vector - mean_vector) @ weights`. The encoder is a folder."""

    encoder: EncoderSettings
    weights: Matrix
    mean_vector: NDArray[np.float64]
    mean_shares: NDArray[np.float64]

    def refine(
        self,
        texts: pa.Array,
        shares: Matrix,
        labels: NDArray[np.int64],
        encoder: EncoderSettings,
        device: str,
    ) -> tuple[Matrix, NDArray[np.int64]]:
        """`encoder` is this machine's copy of its own."""
        excess = np.empty_like(shares)
        for start in range(0, len(texts), _POSTS_AT_ONCE):
            part = slice(start, start + _POSTS_AT_ONCE)
            vectors = _unit_vectors(texts[part], encoder, device)
            excess[part] = (vectors - self.mean_vector) @ self.weights
        head = np.maximum(self.mean_shares + excess, 0)
        refined = (shares + head / np.maximum(head.sum(axis=1, keepdims=True), 1)) / 2
        leading = refined.argmax(axis=1)
        is_clear = excess[np.arange(len(leading)), leading] >= _CLEAR_EXCESS
        return refined, np.where(is_clear | (labels == leading), leading, NO_LABEL)

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the head and its encoder, and return what `load` needs beside them."""
        Location.of(self.encoder.name).copy_to(Location.of(folder / "encoder"))
        arrays = {name: getattr(self, name) for name in ("weights", "mean_vector", "mean_shares")}
        save_file(
            {k: np.ascontiguousarray(v) for k, v in arrays.items()}, folder / "head.safetensors"
        )
        return self.encoder.model_dump(include={"pooling", "max_tokens"})

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any]) -> Refiner:
        encoder = EncoderSettings(name=str(folder / "encoder"), **saved)
        head = load_file(folder / "head.safetensors")
        return cls(encoder, head["weights"], head["mean_vector"], head["mean_shares"])
