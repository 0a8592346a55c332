"""How words and names from a corpus are shown."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from traitscope.slda.lexicon import profanity
from traitscope.store.schema import PROFILE_PREFIX
from traitscope.text.morphology import frequency

_ENDINGS = ("", "s", "es", "z", "ed", "ing", "in", "er", "ers")
_DIGITS_AS_LETTERS = str.maketrans("01345", "oieas")
_LONGEST_LABEL = 40
# Shorter words turn up by chance inside others, and shorter disguises inside numbers.
_SHORTEST_INSIDE, _SHORTEST_DISGUISED = 3, 4
_LONGEST_WORD = 20
_TRAITS = {
    "mbti_e": "Extraversion (E)",
    "mbti_n": "Intuition (N)",
    "mbti_t": "Thinking (T)",
    "mbti_j": "Judging (J)",
    "big5_o": "Openness",
    "big5_c": "Conscientiousness",
    "big5_e": "Extraversion",
    "big5_a": "Agreeableness",
    "big5_n": "Neuroticism",
}


def masked(text: str) -> str:
    """The text with all but the first letter of profanity and slurs hidden.

    They are also found inside hashtags and names, though not inside an ordinary word.
    """
    return re.sub(r"[^\W_]+", lambda match: _masked_word(match[0]), text)


def listing(words: Iterable[str]) -> str:
    return masked(", ".join(words))


def label(text: str) -> str:
    """A word or name, masked and cut to fit an axis. SVG cannot hold control characters."""
    shown = masked("".join(filter(str.isprintable, text[: 2 * _LONGEST_LABEL])))
    return shown if len(shown) <= _LONGEST_LABEL else shown[: _LONGEST_LABEL - 1] + "…"


def community_label(name: str) -> str:
    return "(a user's profile)" if name.startswith(PROFILE_PREFIX) else label(name)


def title(name: str) -> str:
    """What a score's column, a topic, a status or a reason is called in prose."""
    if trait := _TRAITS.get(name.removesuffix("_score")):
        return f"{trait} score" if name.endswith("_score") else trait
    words = label(re.sub(r"^(pen|topic)_", "", name).replace("_", " "))
    return words.capitalize().replace("english", "English")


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
    lines = (files("traitscope.report") / "slurs.txt").read_text("utf-8").splitlines()
    return profanity().union(*(line.split() for line in lines if not line.startswith("#")))


@cache
def _listed_inside() -> re.Pattern[str]:
    words = [word for word in _listed() if word.isalpha() and len(word) >= _SHORTEST_INSIDE]
    return re.compile(f"(?=({'|'.join(sorted(words, key=len, reverse=True))}))")
