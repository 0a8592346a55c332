"""From text to the encoder's token ids, without torch."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from traitscope.encoder.alignment import Alignment
from traitscope.encoder.vocabulary import Vocabulary


class Piece(NamedTuple):
    """A stretch of text that the encoder can read whole. `ids` include the special tokens."""

    text: str
    ids: np.ndarray


class PostTokenizer:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._vocabulary = Vocabulary(folder)
        self._opening, *self._closing = self._vocabulary.special_ids
        self._room = max_tokens - 1 - len(self._closing)

    def save(self, folder: Path) -> None:
        self._vocabulary.save(folder)

    def ids(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The ids of `truncate`, without working out where in the text each token lies."""
        return [self._closed(ids[: self._room]) for ids in self._vocabulary.encode(texts)]

    def each_token(self) -> list[np.ndarray]:
        """A post for each id of the vocabulary, which has that token alone."""
        return [self._closed([id_]) for id_ in range(max(self._vocabulary.tokens().values()) + 1)]

    def truncate(self, texts: Sequence[str]) -> list[Piece]:
        """The start of each text."""
        return [
            self._pieces(text, ids, [self._room] if len(ids) > self._room else [])[0]
            for text, ids in zip(texts, self._vocabulary.encode(texts), strict=True)
        ]

    def cut(self, texts: Sequence[str]) -> list[list[Piece]]:
        """All of each text, in as few pieces as fit."""
        return [
            self._pieces(text, ids, self._cuts(ids))
            for text, ids in zip(texts, self._vocabulary.encode(texts), strict=True)
        ]

    @cached_property
    def _alignment(self) -> Alignment:
        return Alignment(self._vocabulary)

    def _cuts(self, ids: list[int]) -> list[int]:
        """Pieces are about equally long, and end between words where they can."""
        cuts, last = [], 0
        while (left := len(ids) - last) > self._room:
            pieces = -(-left // self._room)
            even = last + -(-left // pieces)
            starts_word = self._alignment.starts_word
            last = next((at for at in range(even, last, -1) if starts_word[ids[at]]), even)
            cuts.append(last)
        return cuts

    def _pieces(self, text: str, ids: list[int], cuts: list[int]) -> list[Piece]:
        offsets = self._alignment.offsets(text, np.array(ids), cuts) if cuts else []
        bounds = [(0, 0), *zip(cuts, offsets, strict=True), (len(ids), len(text))]
        return [
            Piece(text[start:stop].strip(), self._closed(ids[first:end]))
            for (first, start), (end, stop) in pairwise(bounds)
        ]

    def _closed(self, ids: list[int]) -> np.ndarray:
        return np.array([self._opening, *ids, *self._closing], np.int32)
