"""Where a dictionary's terms lie in many texts at once, by the rule of `Dictionary.find`.

Python sees each distinct word once, and each distinct run of words that could be a phrase.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from traitscope.chunks import Chunks
from traitscope.lists import Lists
from traitscope.strings import Remembered, on_each
from traitscope.text.dictionary import Dictionary, split_tokens
from traitscope.text.words import remove_links_and_mentions

_NO_TERM = -1
_split = partial(on_each, split_tokens, pa.list_(pa.string()))
_split_chunks = Remembered(_split)
_split_bare_chunks = Remembered(lambda chunks: _split(remove_links_and_mentions(chunks)))


@dataclass(frozen=True)
class SplitTokens:
    """Token `i` is `words[ids[i]]`, and text `t` has those from `offsets[t]` to the next."""

    words: pa.StringArray
    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, texts: pa.Array, *, is_bare: bool = False) -> Self:
        """As `split_tokens` gives them; if `is_bare`, without links and mentions."""
        chunks, split = Chunks.of(texts), _split_bare_chunks if is_bare else _split_chunks
        return cls(*chunks.tokens(split(chunks.distinct)))

    @cached_property
    def owners(self) -> np.ndarray:
        """The number of each token's text."""
        return Lists(self.ids, self.offsets).owners

    @property
    def is_word(self) -> np.ndarray:
        """For each token, whether it has a letter or a digit."""
        return np.asarray(pc.match_substring_regex(self.words, r"[\pL\pN]")).take(self.ids)


class Matcher:
    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        phrases = [term.split(" ") for term in dictionary.terms if " " in term]
        later = [word for each in phrases for word in each[1:]]
        self._later = Dictionary({"": later}, dictionary.split)
        self._roles = Remembered(self._roles_of)

    def terms_of(self, tokens: SplitTokens) -> tuple[np.ndarray, np.ndarray]:
        """For each token: its term or -1, and whether it goes on a phrase that began before it."""
        of_words, is_opening, is_later = map(np.asarray, self._roles(tokens.words).flatten())
        terms = of_words.take(tokens.ids)
        starts, lengths, phrase_terms = self._phrases(tokens, is_opening, is_later)
        within = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        places = np.repeat(starts, lengths) + within
        terms[places] = np.repeat(phrase_terms, lengths)
        goes_on = np.zeros(len(terms), bool)
        goes_on[places] = within > 0
        return terms, goes_on

    def _roles_of(self, strings: pa.Array) -> pa.StructArray:
        words = strings.to_pylist()
        is_later = np.array([self._later.term_of(word) is not None for word in words], bool)
        roles = [self._look_up(words), self._is_opening(words), is_later]
        return pa.StructArray.from_arrays(roles, ["term", "is_opening", "is_later"])

    def _look_up(self, texts: list[str]) -> np.ndarray:
        found = map(self.dictionary.term_of, texts)
        return np.array([_NO_TERM if term is None else term for term in found], np.int32)

    def _is_opening(self, texts: list[str]) -> np.ndarray:
        return np.array([text in self.dictionary.openings for text in texts], bool)

    def _phrases(
        self, tokens: SplitTokens, is_opening: np.ndarray, is_later: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Their starts, lengths and terms. Runs grow a token at a time while they could be one."""
        ids, n_words = tokens.ids, len(tokens.words)
        can_follow = np.append(is_later.take(ids), False)
        can_follow[tokens.offsets] = False
        firsts = np.flatnonzero(is_opening.take(ids) & can_follow[1:])
        lengths, terms = np.zeros((2, len(firsts)), int)
        growing, runs, run_ids, length = np.arange(len(firsts)), tokens.words, ids[firsts], 1
        while len(growing):
            pairs = run_ids.astype(np.int64) * n_words + ids[firsts[growing] + length]
            coded = pa.array(pairs).dictionary_encode()
            before, added = np.divmod(coded.dictionary.to_numpy(), n_words)
            runs = pc.binary_join_element_wise(runs.take(before), tokens.words.take(added), " ")
            run_ids, length = coded.indices.to_numpy(), length + 1
            found, opens, _ = (np.asarray(role)[run_ids] for role in self._roles(runs).flatten())
            is_term = found != _NO_TERM
            lengths[growing[is_term]], terms[growing[is_term]] = length, found[is_term]
            grows = opens & can_follow[firsts[growing] + length]
            growing, run_ids = growing[grows], run_ids[grows]
        kept = np.flatnonzero(lengths)
        kept = kept[_is_free(firsts[kept], firsts[kept] + lengths[kept])]
        return firsts[kept], lengths[kept], terms[kept]


def _is_free(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Of phrases that overlap, the earlier wins. Few do, so only those are visited."""
    is_free = np.ones(len(starts), bool)
    is_free[1:] = starts[1:] >= np.maximum.accumulate(ends)[:-1]
    free_from = 0
    for at in np.flatnonzero(~is_free).tolist():
        if is_free[at - 1]:
            free_from = ends[at - 1]
        is_free[at] = starts[at] >= free_from
    return is_free
