"""How words and names from a corpus are shown."""

import re
from collections.abc import Iterable

from traitscope.slda.offensive import masked
from traitscope.store.schema import PROFILE_PREFIX

_LONGEST_LABEL = 40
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
