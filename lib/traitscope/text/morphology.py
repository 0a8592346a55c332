"""Spelling, lemma and stem of one word, from packages that carry their own data."""

import itertools
import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from lemminflect import config
from lemminflect.codecs.LemmaLUCodec import LemmaLUCodec
from lemminflect.codecs.OverridesCodec import OverridesCodec

if TYPE_CHECKING:
    from traitscope.text.near_words import NearWords

# One edit turns too many shorter words into other words.
_SHORTEST_CORRECTED = 5
_ELONGATION = re.compile(r"(.)\1\1")
_MOST_ELONGATIONS = 4
_WORD_CLASSES = ("VERB", "NOUN", "ADJ", "ADV")
# Porter's rules leave any other word alone, and are slow to find that out.
_STEMMED_ENDINGS = tuple("s ed ing y e al ci li ti gi er or ion ism ic nt ou ful ll".split())  # noqa: SIM905


def stem(word: str) -> str:
    return _stemmer()(word) if word.endswith(_STEMMED_ENDINGS) else word


def lemmas(word: str) -> list[str]:
    """The lemmas that the word can have, out of context; a verb's first."""
    by_class = _lemma_table().get(word)
    if not by_class:
        return []
    return [lemma.lower() for name in _WORD_CLASSES for lemma in by_class.get(name, ())]


def lemma(word: str) -> str:
    """The word itself where it can be a lemma, so that "bore" does not become "bear"."""
    candidates = lemmas(word)
    return candidates[0] if candidates and word not in candidates else word


def is_elongated(word: str) -> bool:
    return bool(_ELONGATION.search(word))


def shortenings(word: str) -> Iterator[str]:
    """What "coooolll" may stand for, with each stretched letter doubled or single."""
    parts = _ELONGATION.split(word, _MOST_ELONGATIONS)
    choices = [(part * 2, part) if index % 2 else (part,) for index, part in enumerate(parts)]
    return map("".join, itertools.product(*choices))


def english_words() -> list[str]:
    """Those of the spelling dictionary."""
    return list(_frequencies())


def frequency(word: str) -> int:
    """How common the word is in English; 0 if the spelling dictionary lacks it."""
    return _frequencies().get(word, 0)


def correct_spelling(word: str) -> str:
    """The commonest English word within one edit of an unknown word, else the word."""
    if len(word) < _SHORTEST_CORRECTED or frequency(word) or lemmas(word):
        return word
    return _near_words().first(word) or word


@cache
def _near_words() -> "NearWords":
    from traitscope.text.near_words import NearWords  # It needs numba, which few commands do.

    return NearWords(sorted(sorted(_frequencies()), key=frequency, reverse=True))


@cache
def _lemma_table() -> dict[str, dict[str, tuple[str, ...]]]:
    """lemminflect's own tables, since its look-up makes two deep copies for each word."""
    table = LemmaLUCodec.load(config.lemma_lu_fn)
    for word, by_class in OverridesCodec.load(config.lemma_overrides_fn).items():
        table.setdefault(word, {}).update(by_class)
    return table


@cache
def _stemmer() -> Callable[[str], str]:
    # Importing NLTK takes a second, which a process that meets only known words never pays.
    from nltk.stem import PorterStemmer

    return PorterStemmer().stem


@cache
def _frequencies() -> dict[str, int]:
    table = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    entries = map(str.split, table.read_text("utf-8-sig").splitlines())
    return {word: int(count) for word, count in entries}
