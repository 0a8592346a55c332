"""From text to the encoder's token ids, without torch."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from traitscope.encoder.files import TOKENIZER
from traitscope.errors import require_extra

# The tokenizer's own, whose look-ups are typed as if a token could lie outside its text.
Encoding = Any


class Piece(NamedTuple):
    """A stretch of text that the encoder can read whole. `ids` include the special tokens."""

    text: str
    ids: np.ndarray


class PostTokenizer:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._tokenizer = _load(folder)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A post that spells out [SEP] means those characters.
        self._tokenizer.encode_special_tokens = True
        self._opening, *self._closing = self._tokenizer.encode("").ids
        self._room = max_tokens - 1 - len(self._closing)

    def save(self, folder: Path) -> None:
        self._tokenizer.save(str(folder / TOKENIZER), pretty=False)

    def ids(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The ids of `truncate`, without working out where in the text each token lies."""
        found = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [self._closed(tokens.ids[: self._room]) for tokens in found]

    def truncate(self, texts: Sequence[str]) -> list[Piece]:
        """The start of each text."""
        return [
            self._piece(text, tokens, 0, min(len(tokens), self._room))
            for text, tokens in zip(texts, self._encode(texts), strict=True)
        ]

    def cut(self, texts: Sequence[str]) -> list[list[Piece]]:
        """All of each text, in as few pieces as fit."""
        return [
            [self._piece(text, tokens, *span) for span in pairwise(self._cuts(tokens))]
            for text, tokens in zip(texts, self._encode(texts), strict=True)
        ]

    def _encode(self, texts: Sequence[str]) -> list[Encoding]:
        return self._tokenizer.encode_batch(list(texts), add_special_tokens=False)

    def _cuts(self, tokens: Encoding) -> list[int]:
        """Pieces are about equally long, and end between words where they can."""
        cuts = [0]
        while (left := len(tokens) - cuts[-1]) > self._room:
            pieces = -(-left // self._room)
            even = cuts[-1] + -(-left // pieces)
            word_start = tokens.word_to_tokens(tokens.token_to_word(even))[0]
            cuts.append(word_start if word_start > cuts[-1] else even)
        return [*cuts, len(tokens)]

    def _piece(self, text: str, tokens: Encoding, first: int, end: int) -> Piece:
        start = tokens.token_to_chars(first)[0] if first else 0
        stop = tokens.token_to_chars(end)[0] if end < len(tokens) else len(text)
        return Piece(text[start:stop].strip(), self._closed(tokens.ids[first:end]))

    def _closed(self, ids: list[int]) -> np.ndarray:
        return np.array([self._opening, *ids, *self._closing], np.int32)


def _load(folder: Path) -> Tokenizer:
    if (folder / TOKENIZER).exists():
        return Tokenizer.from_file(str(folder / TOKENIZER))
    require_extra("encoders", f"An encoder without {TOKENIZER}")
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder).backend_tokenizer
