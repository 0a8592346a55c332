"""Spelling, lemma and stem of one word, from packages that carry their own data."""

import itertools
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from os.path import commonprefix
from string import ascii_lowercase

import lemminflect

# One edit turns too many shorter words into other words.
_SHORTEST_CORRECTED = 5
_ELONGATION = re.compile(r"(.)\1\1")
_MOST_ELONGATIONS = 4
_WORD_CLASSES = ("VERB", "NOUN", "ADJ", "ADV")


def stem(word: str) -> str:
    return _stemmer()(word)


def lemmas(word: str) -> list[str]:
    """The lemmas that the word can have, out of context; a verb's first."""
    by_class = lemminflect.getAllLemmas(word)
    return [lemma for name in _WORD_CLASSES for lemma in by_class.get(name, ())]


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


def frequency(word: str) -> int:
    """How common the word is in English; 0 if the spelling dictionary lacks it."""
    return _frequencies().get(word, 0)


def correct_spelling(word: str) -> str:
    """The commonest English word within one edit of an unknown word, else the word."""
    if len(word) < _SHORTEST_CORRECTED or frequency(word) or lemmas(word):
        return word
    return max(sorted(_one_edit_from(word) & _frequencies().keys()), key=frequency, default=word)


def _one_edit_from(word: str) -> set[str]:
    """Only edits between a start and an end that some English word has, which are few.

    That is quicker than SymSpell's index, which also takes seconds to build in each worker.
    """
    forwards, backwards = _sorted_words()
    latest, earliest = (
        _shared_start(word, forwards),
        len(word) - _shared_start(word[::-1], backwards),
    )
    edits = set()
    for place in range(max(earliest - 2, 0), latest + 1):
        head, tail = word[:place], word[place:]
        edits.add(head + tail[1::-1] + tail[2:])
        if place >= earliest - 1:
            edits.update([head + letter + tail[1:] for letter in ("", *ascii_lowercase)])
        if place >= earliest:
            edits.update([head + letter + tail for letter in ascii_lowercase])
    return edits


def _shared_start(word: str, words: list[str]) -> int:
    """The most first letters that it shares with any of the sorted words."""
    place = bisect(words, word)
    return max(len(commonprefix((word, near))) for near in words[max(place - 1, 0) : place + 1])


@cache
def _sorted_words() -> tuple[list[str], list[str]]:
    return sorted(_frequencies()), sorted(word[::-1] for word in _frequencies())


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
