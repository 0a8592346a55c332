"""Splits posts into lower-case words, emoticons and emoji, and marks what is negated."""

import html
import re
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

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
_LONGEST_WORD = 40
_ELONGATION = re.compile(r"(.)\1{3,}")
_LAUGHTER = re.compile(r"\ba?(?:ha){3,}h?\b")
_NO_PLAIN_WORD = "|".join(
    ["^$|[^a-z]|hahaha", f"^.{{{_LONGEST_WORD + 1}}}", *(4 * letter for letter in ascii_lowercase)]
)

_NEGATORS = pa.array(
    """not no never neither nor without cannot hardly barely aint arent cant couldnt didnt doesnt
    dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt""".split()  # noqa: SIM905
)
# A clause ends the scope, and so do idioms that only look like negations: "can't wait".
_SCOPE_ENDS = pa.array([*".,;:!?…", "but", "and", "because", "wait", "stop", "only", "believe"])
_SCOPE_WORDS = 4


@dataclass(frozen=True)
class Tokens:
    """Token `i` is `words[ids[i]]`, and post `d` has tokens `offsets[d]` to `offsets[d + 1]`."""

    words: pa.StringArray
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    is_negated: NDArray[np.bool_]


def tokenise(texts: pa.Array) -> Tokens:
    """Tokens without links and mentions. A null text has none."""
    plain = pc.utf8_lower(remove_links_and_mentions(pc.fill_null(texts, "")))
    chunks = pc.utf8_split_whitespace(plain)
    # Python sees each distinct run of non-blanks once; Arrow spreads the result over the posts.
    distinct = chunks.flatten().dictionary_encode()
    pieces = _split_chunks(distinct.dictionary)
    words = pieces.flatten().dictionary_encode()
    ids_by_chunk = pa.ListArray.from_arrays(pieces.offsets, words.indices).take(distinct.indices)
    ids = ids_by_chunk.flatten().to_numpy()
    offsets = ids_by_chunk.offsets.to_numpy()[chunks.offsets.to_numpy()].astype(np.int64)
    return Tokens(words.dictionary, ids, offsets, _negated(words.dictionary, ids, offsets))


def _split_chunks(chunks: pa.StringArray) -> pa.ListArray:
    """Most are a plain word already, and need no Python."""
    is_plain = np.asarray(pc.invert(pc.match_substring_regex(chunks, _NO_PLAIN_WORD)))
    plain, others = (
        chunks.filter(pa.array(is_plain)),
        chunks.filter(pa.array(~is_plain)).to_pylist(),
    )
    alone = pa.ListArray.from_arrays(np.arange(len(plain) + 1, dtype=np.int32), plain)
    pieces = pa.concat_arrays([alone, pa.array(list(map(split_chunk, others)), alone.type)])
    return pieces.take(np.where(is_plain, is_plain.cumsum(), len(plain) + (~is_plain).cumsum()) - 1)


@lru_cache(2**17)
def split_chunk(chunk: str) -> tuple[str, ...]:
    """The tokens of a lower-case run of non-blanks. A letter repeats three times at most."""
    if not chunk.isalpha():
        chunk = html.unescape(chunk).replace("’", "'")
    chunk = _ELONGATION.sub(r"\1\1\1", chunk)
    if "hahaha" in chunk:
        chunk = _LAUGHTER.sub("hahaha", chunk)
    return tuple([token for token in _TOKEN.findall(chunk) if len(token) <= _LONGEST_WORD])


def _negated(
    words: pa.StringArray, ids: NDArray[np.int32], offsets: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Whether each word closely follows a negator in its own clause."""

    def of_tokens(of_words: pa.BooleanArray) -> NDArray[np.bool_]:
        return np.asarray(of_words)[ids]

    negates = of_tokens(pc.or_(pc.is_in(words, _NEGATORS), pc.ends_with(words, "n't")))
    is_word = pc.match_substring_regex(words, r"^\pL")
    ends_scope = of_tokens(pc.or_(pc.is_in(words, _SCOPE_ENDS), pc.invert(is_word)))
    position = np.arange(len(ids))
    last_negator = np.maximum.accumulate(np.where(negates, position, -1))
    last_end = np.maximum.accumulate(np.where(ends_scope, position, -1))
    post_start = np.repeat(offsets[:-1], np.diff(offsets))
    distance = position - last_negator
    is_open = (last_negator > last_end) & (last_negator >= post_start)
    return is_open & (distance > 0) & (distance <= _SCOPE_WORDS)
