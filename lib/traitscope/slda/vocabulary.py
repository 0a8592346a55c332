"""Counts a corpus's words, and turns posts into documents."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from traitscope.slda.documents import Documents
from traitscope.text.terms import TermRules
from traitscope.text.tokens import tokenise

WORD_COUNTS = pa.schema([("word", pa.string()), ("count", pa.int64()), ("negated", pa.int64())])
WORD_TERMS = pa.schema([*WORD_COUNTS, ("term", pa.string()), ("negated_term", pa.string())])
MOST_WORDS = 2_000_000
_UNKNOWN = -1


def count_words(texts: pa.Array) -> pa.RecordBatch:
    """Each distinct token, how often it occurs, and how often of those under negation."""
    tokens = tokenise(texts)
    counts = [
        np.bincount(ids, minlength=len(tokens.words))
        for ids in (tokens.ids, tokens.ids[tokens.is_negated])
    ]
    return pa.record_batch([tokens.words, *counts], schema=WORD_COUNTS)


def add_up(counts: list[pa.RecordBatch]) -> pa.RecordBatch:
    table = pa.Table.from_batches(counts, WORD_COUNTS)
    sums = table.group_by("word", use_threads=False).aggregate(
        [("count", "sum"), ("negated", "sum")]
    )
    columns = [sums[name].combine_chunks() for name in ("word", "count_sum", "negated_sum")]
    return pa.record_batch(columns, schema=WORD_COUNTS)


def with_terms(counts: pa.RecordBatch, rules: TermRules, min_count: int) -> pa.RecordBatch:
    """Adds each word's terms to its counts over the whole corpus."""
    words = zip(counts["word"].to_pylist(), counts["count"].to_pylist(), strict=True)
    terms = [rules.terms(word, is_frequent=count >= min_count) for word, count in words]
    columns = [[pair[side] for pair in terms] for side in (0, 1)]
    return pa.record_batch([*counts.columns, *columns], schema=WORD_TERMS)


@dataclass(frozen=True)
class Vocabulary:
    """`frequent` holds the words whose spelling is trusted, with their terms' numbers.

    `rare` holds other words as they are worked out: it saves time and changes no result.
    """

    terms: list[str]
    rules: TermRules
    frequent: dict[str, tuple[int, int]]
    rare: dict[str, tuple[int, int]]

    @cached_property
    def index(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    def numbers(self, term: str | None, negated_term: str | None) -> tuple[int, int]:
        return self.index.get(term or "", _UNKNOWN), self.index.get(negated_term or "", _UNKNOWN)

    def encode(self, texts: pa.Array) -> Documents:
        """The posts' terms, less those outside the vocabulary."""
        tokens = tokenise(texts)
        numbers = np.array([self._look_up(word) for word in tokens.words.to_pylist()], np.int32)
        terms = numbers.reshape(-1, 2)[tokens.ids, tokens.is_negated.view(np.int8)]
        return Documents(terms, tokens.offsets).keeping(terms != _UNKNOWN)

    def _look_up(self, word: str) -> tuple[int, int]:
        numbers = self.frequent.get(word) or self.rare.get(word)
        if numbers is None:
            numbers = self.numbers(*self.rules.terms(word, is_frequent=False))
            if len(self.rare) < MOST_WORDS:
                self.rare[word] = numbers
        return numbers
