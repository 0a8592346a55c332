"""Where a token lies in its text, and whether it starts a word. tokenizers 1 tells neither.

A token's width is the number of characters that it spells, spaces aside. A character's width is
that of its own tokens. So a token starts where the text's running width passes the tokens'.
"""

import sys
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from traitscope.encoder.vocabulary import Vocabulary

# A space, as byte-level BPE and SentencePiece write it.
_SPACES = "Ġ▁"
_UNMEASURED = -1


class Alignment:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        tokens, mark = vocabulary.tokens(), vocabulary.continuation
        ids, size = list(tokens.values()), max(tokens.values()) + 1
        if mark:
            spelt = [token.removeprefix(mark) for token in tokens]
            starts = [not token.startswith(mark) for token in tokens]
        else:
            no_spaces = str.maketrans("", "", _SPACES)
            spelt = [token.translate(no_spaces) for token in tokens]
            starts = [token.startswith(tuple(_SPACES)) for token in tokens]
        self.starts_word, self._token_widths = np.zeros(size, bool), np.zeros(size, np.int32)
        self.starts_word[ids] = starts
        # Decomposed, a letter and its accent are as wide together as apart.
        self._token_widths[ids] = [len(normalize("NFD", each)) for each in spelt]
        self._unknown = tokens.get(vocabulary.unknown)
        if self._unknown is not None:
            # WordPiece's stands for one word, and the others' for any run of unknown characters.
            self._token_widths[self._unknown] = 1 if mark else 0
        self._widths = np.full(sys.maxunicode + 1, _UNMEASURED, np.int16)
        self._ends_word = np.zeros(sys.maxunicode + 1, bool)

    def offsets(self, text: str, ids: np.ndarray, places: Sequence[int]) -> list[int]:
        """The character at which each of these tokens starts. The first token is not asked for."""
        characters = np.frombuffer(text.encode("utf-32-le"), "<u4")
        widths = self._widths[characters]
        if widths.min() == _UNMEASURED:
            self._measure(np.unique(characters[widths == _UNMEASURED]))
            widths = self._widths[characters]
        if self._vocabulary.continuation and self._unknown in ids:
            self._narrow_unknown_words(widths, characters, ids)
        before = self._token_widths[ids].cumsum()[np.subtract(places, 1)]
        return widths.cumsum().searchsorted(before, "right").tolist()

    def _measure(self, characters: np.ndarray) -> None:
        encode, texts = self._vocabulary.encode, list(map(chr, characters))
        letter, *between = encode(["a", *(f"a{text}a" for text in texts)])
        self._ends_word[characters] = [ids[-1:] == letter for ids in between]
        self._widths[characters] = [self._token_widths[ids].sum() for ids in encode(texts)]

    def _narrow_unknown_words(
        self, widths: np.ndarray, characters: np.ndarray, ids: np.ndarray
    ) -> None:
        """Makes each word that WordPiece cannot spell as wide as its one token."""
        ends, visible = self._ends_word[characters], widths.nonzero()[0]
        # A character that ends a word, such as a comma, is a word of its own.
        is_first = np.diff((2 * ends.cumsum() - ends)[visible], prepend=-1) > 0
        unknown_words = self.starts_word[ids].cumsum()[ids == self._unknown]
        is_unknown = np.isin(is_first.cumsum(), unknown_words)
        widths[visible[is_unknown]] = is_first[is_unknown]
