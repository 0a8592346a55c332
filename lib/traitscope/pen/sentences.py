"""Cuts posts into sentences of tokens. Each is read alone, and counts by its number of words."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from traitscope.chunks import Chunks
from traitscope.pen.spelling import GROUP, KINDS, MENTION_MARK, NUMBER, USER, Speller
from traitscope.performance import compiled
from traitscope.strings import Remembered, on_each
from traitscope.text.words import ADDRESS, LINK, MENTION, words_in_chunks

_LINE_END, _LINK_MARK = "\x1e", "\x1d"
_ENDS_SENTENCE = rf"""(?:[.!?…]["'”’)\]*]*|{_LINK_MARK})$"""
_ABBREVIATION = (
    r"(?i)^\W*(?:(?:[a-z]\.){2,}|(?:mr|mrs|ms|dr|st|vs|rep|sen|gov|prof|jr|[b-hj-tv-z])\.)$"
)
# Hashtags and emoji after a full stop still belong to the sentence before it.
_OPENS_SENTENCE = rf"^[^#\pL]*[\pL{MENTION_MARK}]"
_LETTER = r"^\pL[.,!?]*$"
# The bits of a chunk's roles.
_ENDS_LINE, _MAY_OPEN, _ENDS, _IS_LETTER = 1, 2, 4, 8
_FEWEST_SPACED_LETTERS = 3
# Emoji alone count only in a post without words, and stops or mentions alone never do.
_LEAST_WEIGHT = 1e-9
_STOPS = '.,;:"!?#'
# A transformer reads one group's name for all, of which it has few preconceptions.
_IN_PROSE = {USER: "@user", GROUP: "Belgians", NUMBER: "7"}
_CLINGS = re.compile(r" (?=[.,;:!?]+(?: |$))|(?<=#) ")

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Sentences:
    """Token `i` is `tokens[ids[i]]`, and sentence `s` has those from `offsets[s]` to the next.

    `posts` gives each sentence's post, and `words` its number of words. Every post has a sentence.
    """

    tokens: pa.StringArray
    ids: NDArray[np.int32]
    offsets: Indices
    posts: Indices
    words: Indices

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each sentence's part of its post."""
        has_more = pc.not_equal(pc.utf8_trim(self.tokens, _STOPS), "")
        is_telling = pc.and_not(has_more, pc.is_in(self.tokens, pa.array(KINDS)))
        words = np.maximum(self.words, _LEAST_WEIGHT * (self.count(is_telling) > 0))
        return words / np.maximum(np.bincount(self.posts, words), _LEAST_WEIGHT)[self.posts]

    def by_post(self, values: NDArray) -> NDArray[np.float64]:
        """The weighted means of a row of values for each sentence."""
        return np.column_stack([np.bincount(self.posts, self.weights * row) for row in values.T])

    def count(self, is_counted: pa.Array) -> NDArray[np.int32]:
        """For each sentence, how many of its tokens are those marked among `tokens`."""
        return Chunks(self.tokens, self.ids, self.offsets).totals(is_counted)

    def prose(self) -> list[str]:
        """Each sentence in plain spelling. Cutting that again gives the same tokens."""
        plain = [_IN_PROSE.get(token, token) for token in self.tokens.to_pylist()]
        spelt = pa.array(plain, pa.large_string())
        lists = pa.LargeListArray.from_arrays(self.offsets, spelt.take(self.ids))
        joined = pc.binary_join(lists, pa.scalar(" ", pa.large_string()))
        return [_CLINGS.sub("", text) for text in joined.to_pylist()]


def cut(texts: pa.Array, speller: Speller) -> Sentences:
    """A sentence ends at a line's end, and at a full stop or a link that a word follows."""
    chunks = Chunks.of(pc.replace_substring(texts, "\n", f" {_LINE_END} "))
    read = _reader(speller)(chunks.distinct)
    roles = np.asarray(read.field("roles"))[chunks.codes]
    firsts = _first_chunks(roles, chunks.offsets)
    sentences = replace(chunks, offsets=np.append(firsts, len(roles)))
    words = sentences.totals(read.field("n_words")).astype(np.int64)

    letters = np.flatnonzero(roles & _IS_LETTER)
    joined = _join_spaced_letters(sentences, letters, speller)
    spelt = pa.concat_arrays([read.field("tokens"), _spelt(pa.array(joined), speller)])
    tokens, ids, offsets = sentences.tokens(spelt)
    ids, offsets = _with_groups_joined(tokens, ids, offsets, speller)
    posts = np.searchsorted(chunks.offsets, firsts, "right") - 1
    return Sentences(tokens, ids, offsets, posts, words)


@lru_cache(maxsize=2)
def _reader(speller: Speller) -> Remembered:
    def read(chunks: pa.Array) -> pa.StructArray:
        marked = pc.replace_substring_regex(chunks, f"{LINK}|{ADDRESS}", _LINK_MARK)
        marked = pc.replace_substring_regex(marked, MENTION, MENTION_MARK)

        def matches(pattern: str) -> NDArray[np.bool_]:
            return np.asarray(pc.match_substring_regex(marked, pattern), bool)

        roles = (
            _ENDS_LINE * matches(_LINE_END)
            + _MAY_OPEN * matches(_OPENS_SENTENCE)
            + _ENDS * (matches(_ENDS_SENTENCE) & ~matches(_ABBREVIATION))
            + _IS_LETTER * matches(_LETTER)
        )
        found = {
            "roles": roles.astype(np.uint8),
            "n_words": words_in_chunks(chunks),
            "tokens": _spelt(marked, speller),
        }
        return pa.StructArray.from_arrays(list(found.values()), list(found))

    return Remembered(read)


def _spelt(chunks: pa.Array, speller: Speller) -> pa.ListArray:
    return on_each(speller.tokens, pa.list_(pa.string()), chunks)


@compiled
def _first_chunks(roles: NDArray[np.uint8], offsets: Indices) -> Indices:
    """The places of those that open a sentence."""
    firsts, found = np.empty(len(roles), np.int64), 0
    for post in range(len(offsets) - 1):
        has_ended = False
        for at in range(offsets[post], offsets[post + 1]):
            role = roles[at]
            if at == offsets[post] or role & _ENDS_LINE or (has_ended and role & _MAY_OPEN):
                firsts[found], has_ended = at, False
                found += 1
            has_ended |= role & _ENDS > 0
    return firsts[:found].copy()


def _join_spaced_letters(sentences: Chunks, letters: Indices, speller: Speller) -> list[str]:
    """New chunks for words such as "h a t e", which the `codes` at those places then name."""
    codes, joined, nothing = sentences.codes, [""], len(sentences.distinct)
    owners = np.searchsorted(sentences.offsets, letters, "right")
    breaks = np.flatnonzero((np.diff(letters) > 1) | (np.diff(owners) > 0)) + 1
    bounds = np.concatenate([[0], breaks, [len(letters)]])
    for run in np.flatnonzero(np.diff(bounds) >= _FEWEST_SPACED_LETTERS):
        places = letters[bounds[run] : bounds[run + 1]]
        word = "".join(sentences.distinct.take(codes[places]).to_pylist())
        # So few may be words of their own: "u r a".
        if len(places) == _FEWEST_SPACED_LETTERS and not speller.is_common(word[:3].lower()):
            continue
        codes[places] = nothing
        codes[places[0]] = nothing + len(joined)
        joined.append(word)
    return joined


def _with_groups_joined(
    tokens: pa.Array, ids: NDArray[np.int32], offsets: Indices, speller: Speller
) -> tuple[NDArray[np.int32], Indices]:
    """One token for "Muslims", "Black people" and "Asian American women" alike."""
    nouns = pa.array([GROUP, *speller.lists["members"]])
    goes_on = np.asarray(pc.is_in(pc.utf8_lower(tokens), nouns))
    following = np.flatnonzero(ids[:-1] == pc.index(tokens, GROUP).as_py()) + 1
    dropped = following[goes_on[ids[following]] & ~np.isin(following, offsets)]
    return np.delete(ids, dropped), offsets - np.searchsorted(dropped, offsets)
