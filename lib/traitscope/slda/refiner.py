"""`--refine`: a linear head on the encoder's vectors, taught by SLDA's own shares.

The head carries SLDA's verdicts over to wording that no word list holds. Alone it is less exact
than SLDA, so a refined share is the mean of the two.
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

_RIDGE = 5.0
_POSTS_AT_ONCE = 10_000
# Whole multiples of this step multiply and add up exactly, in any order.
_STEP = 2.0**-14
# The head labels a post by itself only when it sees this much more than in the average post.
_CLEAR_EXCESS = 0.2


@lru_cache(maxsize=1)
def _encoder(settings: EncoderSettings, device: str) -> Encoder:
    from traitscope.encoder.model import Encoder

    return Encoder(settings, device)


def unit_vectors(texts: pa.Array, encoder: EncoderSettings, device: str) -> Matrix:
    vectors = _encoder(encoder, device).embed(remove_links_and_mentions(texts).to_pylist())
    return vectors.astype(np.float64) / np.linalg.norm(vectors, axis=1, keepdims=True)


def moments(vectors: Matrix, shares: Matrix) -> Matrix:
    """All that the regression needs of some posts. Those of other posts can be added to it."""
    rows = np.rint(np.column_stack([np.ones(len(shares)), vectors, shares]) / _STEP) * _STEP
    return rows.T @ rows


@dataclass(frozen=True)
class Refiner:
    """The head gives `mean_shares + (vector - mean_vector) @ weights`. The encoder is a folder."""

    encoder: EncoderSettings
    weights: Matrix
    mean_vector: NDArray[np.float64]
    mean_shares: NDArray[np.float64]
    device: str = "cpu"

    @classmethod
    def from_moments(cls, total: Matrix, n_topics: int, encoder: EncoderSettings) -> Refiner:
        """Ridge regression of the shares on the vectors."""
        n_posts, means = total[0, 0], total[0, 1:] / total[0, 0]
        scatter = (total[1:, 1:] - n_posts * np.outer(means, means))[:-n_topics]
        of_vectors, with_shares = np.hsplit(scatter, [-n_topics])
        weights = np.linalg.solve(of_vectors + _RIDGE * np.eye(len(scatter)), with_shares)
        return cls(encoder, weights, means[:-n_topics], means[-n_topics:])

    def refine(
        self, texts: pa.Array, shares: Matrix, labels: NDArray[np.int64]
    ) -> tuple[Matrix, NDArray[np.int64]]:
        excess = np.empty_like(shares)
        for start in range(0, len(texts), _POSTS_AT_ONCE):
            part = slice(start, start + _POSTS_AT_ONCE)
            vectors = unit_vectors(texts[part], self.encoder, self.device)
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
