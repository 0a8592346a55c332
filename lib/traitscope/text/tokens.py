"""Splits posts into lower-case words, emoticons and emoji, and marks what is negated."""

import html
import re
from dataclasses import dataclass
from functools import cache, partial
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from traitscope.chunks import Chunks
from traitscope.strings import Remembered, on_each
from traitscope.text.words import remove_links_and_mentions

_EMOTICON = r"""
    >?[:;=]'?-?[)(\]\[/|dp](?![^\W_]) | (?<!\S)[)(]:(?!\S) | </?3(?!\d) | \^_?\^ | -_- | \bt_t\b
"""
_TOKEN = re.compile(
    rf"""{_EMOTICON}
    | [^\W\d_]+ (?: (?:'|\*+) [^\W\d_]+ )*
    | [\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff]
    | [.,;:!?…]""",
    re.VERBOSE,
)
_TOKEN_OR_NUMBER = re.compile(rf"{_TOKEN.pattern} | \d+", re.VERBOSE)
CLAUSE_MARKS = tuple(".,;:!?…")
_LONGEST_WORD = 40
_ELONGATION = re.compile(r"(.)\1{3,}")
_LAUGHTER = re.compile(r"\ba?(?:ha){3,}h?\b")
_NO_PLAIN_WORD = "|".join(
    [
        "^$|^[^a-z]|[^a-z].|[^a-z.,;:!?]|hahaha",
        f"^.{{{_LONGEST_WORD + 1}}}",
        *(4 * letter for letter in ascii_lowercase),
    ]
)

_NEGATORS = pa.array(
    """not no never neither nor without cannot hardly barely aint arent cant couldnt didnt doesnt
    dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt""".split()  # noqa: SIM905
)
# A clause ends the scope, and so do idioms that only look like negations: "can't wait".
_SCOPE_ENDS = pa.array([*CLAUSE_MARKS, "but", "and", "because", "wait", "stop", "only", "believe"])
_SCOPE_WORDS = 4


@dataclass(frozen=True)
class Tokens:
    """Token `i` is `words[ids[i]]`, and post `d` has tokens `offsets[d]` to `offsets[d + 1]`."""

    words: pa.StringArray
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    is_negated: NDArray[np.bool_]

    def to_arrow(self) -> pa.Table:
        offsets, words = self.offsets.astype(np.int32), pa.DictionaryArray.from_arrays
        columns = {"words": words(self.ids, self.words), "is_negated": pa.array(self.is_negated)}
        return pa.table({name: pa.ListArray.from_arrays(offsets, c) for name, c in columns.items()})

    @classmethod
    def from_arrow(cls, table: pa.Table) -> "Tokens":
        lists, is_negated = table["words"].chunk(0), table["is_negated"].chunk(0).values
        words, offsets = lists.values, lists.offsets.to_numpy().astype(np.int64)
        return cls(words.dictionary, words.indices.to_numpy(), offsets, np.asarray(is_negated))


def tokenise(texts: pa.Array, *, numbers: bool = False) -> Tokens:
    """Tokens without links and mentions, and unless asked without digits. A null text has none."""
    chunks = Chunks.of(texts)
    words, ids, offsets = chunks.tokens(_splitter(numbers)(chunks.distinct))
    return Tokens(words, ids, offsets, _negated(words, ids, offsets))


@cache
def _splitter(numbers: bool) -> Remembered:
    def split(chunks: pa.Array) -> pa.ListArray:
        bare = pc.utf8_split_whitespace(pc.utf8_lower(remove_links_and_mentions(chunks)))
        lowered = bare.flatten().dictionary_encode()
        return _joined(_split_chunks(lowered.dictionary, numbers).take(lowered.indices), bare)

    return Remembered(split)


def _joined(lists: pa.ListArray, groups: pa.ListArray) -> pa.ListArray:
    """One list for each group, where `lists` has one for each of the groups' items."""
    return pa.ListArray.from_arrays(lists.offsets.take(groups.offsets), lists.values)


def _split_chunks(chunks: pa.StringArray, numbers: bool) -> pa.ListArray:
    """Most are a plain word, perhaps with a stop after it, and need no Python."""
    is_plain = np.asarray(pc.invert(pc.match_substring_regex(chunks, _NO_PLAIN_WORD)), bool)
    spaced = pc.replace_substring_regex(chunks.filter(pa.array(is_plain)), r"[.,;:!?]$", r" \0")
    plain = pc.split_pattern(spaced, " ")
    others = chunks.filter(pa.array(~is_plain))
    split = on_each(partial(split_chunk, numbers=numbers), plain.type, others)
    pieces = pa.concat_arrays([plain, split])
    return pieces.take(np.where(is_plain, is_plain.cumsum(), len(plain) + (~is_plain).cumsum()) - 1)


def split_chunk(chunk: str, numbers: bool = False) -> tuple[str, ...]:
    """The tokens of a lower-case run of non-blanks. A letter repeats three times at most."""
    if not chunk.isalpha():
        chunk = html.unescape(chunk).replace("’", "'")
    if _ELONGATION.search(chunk):
        chunk = _ELONGATION.sub(r"\1\1\1", chunk)
    if "hahaha" in chunk:
        chunk = _LAUGHTER.sub("hahaha", chunk)
    found = (_TOKEN_OR_NUMBER if numbers else _TOKEN).findall(chunk)
    return tuple([token for token in found if len(token) <= _LONGEST_WORD])


def _negated(
    words: pa.StringArray, ids: NDArray[np.int32], offsets: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Whether each word closely follows a negator in its own clause."""
    is_negator = np.asarray(pc.or_(pc.is_in(words, _NEGATORS), pc.ends_with(words, "n't")))
    is_word = pc.match_substring_regex(words, r"^\pL")
    goes_on = np.asarray(pc.and_not(is_word, pc.is_in(words, _SCOPE_ENDS))) & ~is_negator
    # For each negator, a place that moves through its scope.
    places = np.flatnonzero((is_negator & np.asarray(is_word))[ids])
    post_ends = offsets[np.searchsorted(offsets, places, "right")]
    is_negated = np.zeros(len(ids), bool)
    for _ in range(_SCOPE_WORDS):
        places += 1
        is_open = (places < post_ends) & goes_on[ids[np.minimum(places, len(ids) - 1)]]
        places, post_ends = places[is_open], post_ends[is_open]
        is_negated[places] = True
    return is_negated
