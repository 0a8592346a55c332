"""How words from a corpus are shown."""

import re
from collections.abc import Iterable

from traitscope.slda.lexicon import profanity

_ENDINGS = ("", "s", "es", "z", "ed", "ing", "in", "er", "ers")


def masked(text: str) -> str:
    """The text with all but the first letter of profanity and slurs hidden."""
    listed = profanity()

    def mask(match: re.Match[str]) -> str:
        word = re.sub(r"(.)\1\1+", r"\1", match[0])
        is_listed = any(word.removesuffix(ending) in listed for ending in _ENDINGS)
        return word[0] + "*" * (len(word) - 1) if is_listed else match[0]

    return re.sub(r"\w+", mask, text)


def listing(words: Iterable[str]) -> str:
    return masked(", ".join(words))
