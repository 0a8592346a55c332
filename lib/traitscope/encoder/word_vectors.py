"""The bundled static encoder's vectors of words and short texts, without torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.sparse import csr_array

from traitscope.encoder.files import BUNDLED, WEIGHTS, fetch_encoder
from traitscope.encoder.vocabulary import Vocabulary

Vectors = NDArray[np.float32]


class WordVectors:
    """`words` are those that it knows whole. Vectors are taken from their mean, at length 1."""

    def __init__(self) -> None:
        folder = fetch_encoder(BUNDLED)
        self._vocabulary, stored = Vocabulary(folder), load_file(folder / WEIGHTS)
        tokens = self._vocabulary.tokens()
        self.words = sorted(word for word in tokens if word.isascii() and word.isalpha())
        table = stored["steps"] * stored["scales"]
        self._table = table - table[[tokens[word] for word in self.words]].mean(axis=0)
        self._table[tokens[self._vocabulary.unknown]] = 0

    def of(self, texts: Sequence[str]) -> Vectors:
        """A row for each. It is zero for one that the encoder cannot read, such as an emoji."""
        ids = self._vocabulary.encode(texts)
        uses = np.ones(len(ids.values), np.float32), ids.values, ids.offsets
        return unit(csr_array(uses, (len(texts), len(self._table))) @ self._table)


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
