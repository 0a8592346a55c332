"""Finds profanity and slurs, so that they are masked in a report and never name a subject."""

import re
from functools import cache
from importlib.resources import files

from traitscope.slda.lexicon import profanity
from traitscope.text.morphology import frequency

_ENDINGS = ("", "s", "es", "z", "ed", "ing", "in", "er", "ers")
_DIGITS_AS_LETTERS = str.maketrans("01345", "oieas")
# Shorter words turn up by chance inside others, and shorter disguises inside numbers.
_SHORTEST_INSIDE, _SHORTEST_DISGUISED = 3, 4
_LONGEST_WORD = 20


def masked(text: str) -> str:
    """The text with all but the first letter of profanity and slurs hidden.

    They are also found inside hashtags and names, though not inside an ordinary word.
    """
    return re.sub(r"[^\W_]+", lambda match: _masked_word(match[0]), text)


def _masked_word(word: str) -> str:
    lower = "".join(letter.lower()[0] for letter in word)
    if _is_listed(lower):
        return word[0] + "*" * (len(word) - 1)
    shown, plain = list(word), lower.translate(_DIGITS_AS_LETTERS)
    for match in _listed_inside().finditer(plain):
        start, end = match.span(1)
        is_chance = lower[start:end] != match[1] and end - start < _SHORTEST_DISGUISED
        if not (is_chance or word[start:end].isdigit() or _is_in_ordinary_word(plain, start, end)):
            shown[start + 1 : end] = "*" * (end - start - 1)
    return "".join(shown)


def _is_listed(word: str) -> bool:
    spellings = word, *(re.sub(r"(.)\1\1+", kept, word) for kept in (r"\1", r"\1\1"))
    return any(_is_form_of_listed(each, ending) for each in spellings for ending in _ENDINGS)


def _is_form_of_listed(word: str, ending: str) -> bool:
    """An ending's e may belong to another word, as in "spices"."""
    stem = word.removesuffix(ending)
    return stem in _listed() and not (
        ending.startswith("e") and stem != word and frequency(stem + "e")
    )


def _is_in_ordinary_word(text: str, start: int, end: int) -> bool:
    around = (
        text[left:right]
        for left in range(max(end - _LONGEST_WORD, 0), start + 1)
        for right in range(end, min(start + _LONGEST_WORD, len(text)) + 1)
    )
    return any(frequency(word) and not _is_listed(word) for word in around)


@cache
def _listed() -> frozenset[str]:
    lines = (files("traitscope.slda") / "slurs.txt").read_text("utf-8").splitlines()
    return profanity().union(*(line.split() for line in lines if not line.startswith("#")))


@cache
def _listed_inside() -> re.Pattern[str]:
    words = [word for word in _listed() if word.isalpha() and len(word) >= _SHORTEST_INSIDE]
    return re.compile(f"(?=({'|'.join(sorted(words, key=len, reverse=True))}))")
