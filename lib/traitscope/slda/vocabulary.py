"""A model's terms, and how posts are turned into them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from traitscope.slda.documents import Documents
from traitscope.slda.word_counts import has_enough_users
from traitscope.store.quick_hashes import quick_hashes
from traitscope.text.terms import TermRules
from traitscope.text.tokens import Tokens

_MOST_RARE_WORDS = 500_000
_UNKNOWN = -1


@dataclass(frozen=True)
class KnownWords:
    """A corpus's words by their sorted hashes, with their terms' numbers: 16 bytes for a word."""

    hashes: NDArray[np.uint64]
    numbers: NDArray[np.int32]

    @classmethod
    def of(cls, words: pa.Array, numbers: NDArray[np.int32]) -> KnownWords:
        hashed = quick_hashes(words)
        order = hashed.argsort()
        return cls(hashed[order], numbers[order])

    def find(self, words: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """The words' numbers, and the places of the words that are not known."""
        hashed = quick_hashes(words)
        places = np.searchsorted(self.hashes, hashed).clip(max=len(self.hashes) - 1)
        return self.numbers[places], np.flatnonzero(self.hashes[places] != hashed)


@dataclass(frozen=True)
class Vocabulary:
    """`frequent` has the words that enough users write to trust the spelling, and their terms.

    `known` and `rare` hold other words that were worked out: they save time and change no result.
    """

    terms: list[str]
    rules: TermRules
    frequent: dict[str, tuple[int, int]]
    known: KnownWords | None = None
    rare: dict[str, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, terms: list[str], rules: TermRules, words: pa.Table, min_users: int) -> Vocabulary:
        """`words` are the corpus's, as `with_terms` gives them."""
        places = (pc.index_in(words[name], pa.array(terms)) for name in ("term", "negated_term"))
        numbers = np.column_stack([place.fill_null(_UNKNOWN) for place in places])
        is_frequent = has_enough_users(words, min_users)
        pairs = map(tuple, numbers[is_frequent].tolist())
        frequent = dict(zip(words["word"].filter(is_frequent).to_pylist(), pairs, strict=True))
        known = KnownWords.of(words["word"].combine_chunks(), numbers) if len(words) else None
        return cls(terms, rules, frequent, known)

    @cached_property
    def index(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    def numbers(self, term: str | None, negated_term: str | None) -> tuple[int, int]:
        return self.index.get(term or "", _UNKNOWN), self.index.get(negated_term or "", _UNKNOWN)

    def encode(self, texts: pa.Array) -> Documents:
        return self.encode_tokens(self.rules.tokenise(texts))

    def encode_tokens(self, tokens: Tokens) -> Documents:
        """The posts' terms, less those outside the vocabulary."""
        numbers, new = np.empty((len(tokens.words), 2), np.int32), np.arange(len(tokens.words))
        if self.known:
            numbers, new = self.known.find(tokens.words)
        if len(new):
            numbers[new] = list(map(self._look_up, tokens.words.take(new).to_pylist()))
        terms = numbers[tokens.ids, tokens.is_negated.view(np.int8)]
        return Documents(terms, tokens.offsets).keeping(terms != _UNKNOWN)

    def _look_up(self, word: str) -> tuple[int, int]:
        numbers = self.frequent.get(word) or self.rare.get(word)
        if numbers is None:
            numbers = self.numbers(*self.rules.terms(word, is_frequent=False))
            if len(self.rare) < _MOST_RARE_WORDS:
                self.rare[word] = numbers
        return numbers
