"""Cuts posts into sentences of tokens. Each is read alone, and counts by its number of words."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from traitscope.pen.spelling import GROUP, KINDS, MENTION_MARK, NUMBER, USER, Speller
from traitscope.text.words import ADDRESS, LINK, MENTION, SplitTexts

_LINE_END, _LINK_MARK = "\x1e", "\x1d"
_ENDS_SENTENCE = rf"""(?:[.!?…]["'”’)\]*]*|{_LINK_MARK})$"""
_ABBREVIATION = (
    r"(?i)^\W*(?:(?:[a-z]\.){2,}|(?:mr|mrs|ms|dr|st|vs|rep|sen|gov|prof|jr|[b-hj-tv-z])\.)$"
)
# Hashtags and emoji after a full stop still belong to the sentence before it.
_OPENS_SENTENCE = rf"^[^#\pL]*[\pL{MENTION_MARK}]"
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

    tokens: list[str]
    ids: NDArray[np.int32]
    offsets: Indices
    posts: Indices
    words: Indices

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each sentence's part of its post."""
        is_telling = [token not in KINDS and bool(token.strip(_STOPS)) for token in self.tokens]
        words = np.maximum(self.words, _LEAST_WEIGHT * (self.count(np.array(is_telling, bool)) > 0))
        return words / np.maximum(np.bincount(self.posts, words), _LEAST_WEIGHT)[self.posts]

    def by_post(self, values: NDArray) -> NDArray[np.float64]:
        """The weighted means of a row of values for each sentence."""
        return np.column_stack([np.bincount(self.posts, self.weights * row) for row in values.T])

    def count(self, is_counted: NDArray[np.bool_]) -> Indices:
        """For each sentence, how many of its tokens are those marked among `tokens`."""
        places = np.flatnonzero(is_counted[self.ids])
        return np.diff(np.searchsorted(places, self.offsets))

    def prose(self) -> list[str]:
        """Each sentence in plain spelling. Cutting that again gives the same tokens."""
        spelt = pa.array([_IN_PROSE.get(token, token) for token in self.tokens], pa.large_string())
        lists = pa.LargeListArray.from_arrays(self.offsets, spelt.take(self.ids))
        joined = pc.binary_join(lists, pa.scalar(" ", pa.large_string()))
        return [_CLINGS.sub("", text) for text in joined.to_pylist()]


def cut(texts: pa.Array, speller: Speller) -> Sentences:
    """A sentence ends at a line's end, and at a full stop or a link that a word follows."""
    split = SplitTexts(pc.replace_substring(texts, "\n", f" {_LINE_END} "))
    marked = pc.replace_substring_regex(split.as_written, f"{LINK}|{ADDRESS}", _LINK_MARK)
    coded = pc.replace_substring_regex(marked, MENTION, MENTION_MARK).dictionary_encode()
    chunks, codes = coded.dictionary, coded.indices.to_numpy()[split.codes]
    firsts = np.flatnonzero(_opens_sentence(chunks, codes, split.offsets))
    words = np.add.reduceat(split.words_in_each.to_numpy()[split.codes], firsts, dtype=np.int64)

    written = _with_spaced_letters_joined(chunks, codes, firsts, speller)
    spelt = pa.array(list(map(speller.tokens, written)), pa.list_(pa.string()))
    tokens = spelt.flatten().dictionary_encode()
    of_chunks = pa.ListArray.from_arrays(spelt.offsets, tokens.indices).take(codes)
    offsets = of_chunks.offsets.to_numpy()[np.append(firsts, len(codes))].astype(np.int64)
    ids, offsets = _with_groups_joined(
        tokens.dictionary, of_chunks.flatten().to_numpy(), offsets, speller
    )
    posts = np.searchsorted(split.offsets, firsts, "right") - 1
    return Sentences(tokens.dictionary.to_pylist(), ids, offsets, posts, words)


def _opens_sentence(chunks: pa.Array, codes: NDArray, offsets: NDArray) -> NDArray[np.bool_]:
    def matches(pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(chunks, pattern))

    is_first = matches(_LINE_END)[codes]
    is_first[offsets[:-1]] = True
    openers = np.append(np.flatnonzero(matches(_OPENS_SENTENCE)[codes] | is_first), len(codes))
    ends = np.flatnonzero((matches(_ENDS_SENTENCE) & ~matches(_ABBREVIATION))[codes])
    following = openers[np.searchsorted(openers, ends, "right")]
    is_first[following[following < len(codes)]] = True
    return is_first


def _with_spaced_letters_joined(
    chunks: pa.Array, codes: NDArray, firsts: Indices, speller: Speller
) -> list[str]:
    """The chunks, and those that `codes` now has for words such as "h a t e"."""
    written = [*chunks.to_pylist(), ""]
    nothing = len(written) - 1
    places = np.flatnonzero(np.asarray(pc.match_substring_regex(chunks, r"^\pL[.,!?]*$"))[codes])
    sentences = np.searchsorted(firsts, places, "right")
    breaks = np.flatnonzero((np.diff(places) > 1) | (np.diff(sentences) > 0)) + 1
    bounds = np.concatenate([[0], breaks, [len(places)]])
    for run in np.flatnonzero(np.diff(bounds) >= _FEWEST_SPACED_LETTERS):
        letters = places[bounds[run] : bounds[run + 1]]
        word = "".join(written[code] for code in codes[letters])
        # So few may be words of their own: "u r a".
        if len(letters) == _FEWEST_SPACED_LETTERS and not speller.is_common(word[:3].lower()):
            continue
        written.append(word)
        codes[letters] = nothing
        codes[letters[0]] = len(written) - 1
    return written


def _with_groups_joined(
    tokens: pa.Array, ids: NDArray[np.int32], offsets: Indices, speller: Speller
) -> tuple[NDArray[np.int32], Indices]:
    """One token for "Muslims", "Black people" and "Asian American women" alike."""
    nouns = pa.array([GROUP, *speller.lists["members"]])
    goes_on = np.asarray(pc.is_in(pc.utf8_lower(tokens), nouns))
    following = np.flatnonzero(ids[:-1] == pc.index(tokens, GROUP).as_py()) + 1
    dropped = following[goes_on[ids[following]] & ~np.isin(following, offsets)]
    return np.delete(ids, dropped), offsets - np.searchsorted(dropped, offsets)
