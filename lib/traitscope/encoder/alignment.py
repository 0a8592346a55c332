"""Where a token lies in its text, and whether it starts a word. tokenizers 1 tells neither.

A token's width is the number of characters that it spells, spaces aside. A character's width is
that of its own tokens. So a token starts where the text's running width passes the tokens'.
"""

import sys
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from traitscope.encoder.vocabulary import Vocabulary
from traitscope.lists import Lists
from traitscope.performance import compiled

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

    def offsets(self, texts: Sequence[str], encoded: Lists, places: np.ndarray) -> np.ndarray:
        """The character of its text at which each of these tokens starts. None is a first one."""
        ids, bounds = encoded.values, encoded.offsets
        numbers, owners = np.unique(bounds.searchsorted(places) - 1, return_inverse=True)
        own = [texts[number] for number in numbers.tolist()]
        characters = np.frombuffer("".join(own).encode("utf-32-le"), "<u4")
        starts, widths = np.cumsum([0, *map(len, own)]), self._widths.take(characters)
        if widths.min() == _UNMEASURED:
            self._measure(np.unique(characters[widths == _UNMEASURED]))
            widths = self._widths.take(characters)
        if self._vocabulary.continuation:
            with_unknown = bounds.searchsorted(np.flatnonzero(ids == self._unknown), "right") - 1
            for at in np.flatnonzero(np.isin(numbers, with_unknown)):
                text, tokens = slice(*starts[at : at + 2]), slice(*bounds[numbers[at] :][:2])
                self._narrow_unknown_words(widths[text], characters[text], ids[tokens])
        return _passing(
            widths, starts, self._token_widths.take(ids), bounds[numbers], places, owners
        )

    def _measure(self, characters: np.ndarray) -> None:
        encode, texts = self._vocabulary.encode, list(map(chr, characters))
        letter, *between = map(list, encode(["a", *(f"a{text}a" for text in texts)]))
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


@compiled
def _passing(
    widths: np.ndarray,
    starts: np.ndarray,
    token_widths: np.ndarray,
    first_tokens: np.ndarray,
    places: np.ndarray,
    owners: np.ndarray,
) -> np.ndarray:
    """For each place, how many of its text's characters are no wider than the tokens before it."""
    found = np.empty(len(places), np.int64)
    character = token = room = 0
    for at, text in enumerate(owners):
        if at == 0 or text != owners[at - 1]:
            character, token, room = starts[text], first_tokens[text], 0
        room += token_widths[token : places[at]].sum()
        token = places[at]
        while character < starts[text + 1] and widths[character] <= room:
            room -= widths[character]
            character += 1
        found[at] = character - starts[text]
    return found
