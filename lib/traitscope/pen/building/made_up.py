"""Draws sentences from the patterns in `made_up.toml`, and from the seeds and the lexicon."""

import re
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from random import Random

from traitscope.settings.section import BUNDLED_CONF

Shares = tuple[float, float, float]

_PATTERNS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_CHOICE = re.compile(r"\(([^()]*)\)|\{(\w+)\}")
# The groups of the lexicon that say what a word does when it stands alone.
_LEXICON: dict[str, Shares] = {
    "insult": (0.8, 0, 0.1),
    "anger": (0.6, 0, 0.15),
    "distress": (0.03, 0, 0.9),
    "unease": (0.05, 0, 0.6),
    "joy": (0, 0.95, 0),
    "approval": (0, 0.75, 0),
    "cheer": (0, 0.7, 0.02),
    "neutral": (0.02, 0.15, 0.03),
}
_SEEDS: dict[str, Shares] = {
    "psychoticism": (0.7, 0, 0.1),
    "extraversion": (0, 0.85, 0),
    "neuroticism": (0.2, 0, 0.65),
}


def made_up_sentences(random: Random, times: int = 1) -> Iterator[tuple[str, Shares]]:
    """Each with its shares. Only half are capitalised or end in a stop, as in posts."""
    for kind in _PATTERNS["kinds"].values():
        for line in kind["lines"].splitlines() * kind["weight"] * times:
            text = " ".join(_drawn(line, random).split()).replace(" ,", ",")
            if random.random() < 0.6:
                text = text[0].upper() + text[1:]
            if text[-1] not in "?!":
                text += random.choice(["", "", "", ".", ".", ".", "!"])
            yield text, tuple(kind["shares"])


def seed_words(swearing: Collection[str]) -> dict[str, Shares]:
    """The paper's seeds, less those that only swear. The lexicon overrules them."""
    seeds, lexicon = (
        tomllib.loads((BUNDLED_CONF / "words" / name).read_text("utf-8"))
        for name in ("seeds.toml", "lexicon.toml")
    )
    words = {word: shares for trait, shares in _SEEDS.items() for word in seeds[trait]}
    for group, shares in _LEXICON.items():
        words |= dict.fromkeys(lexicon["groups"][group]["words"].split(), shares)
    return {word: shares for word, shares in words.items() if word not in swearing}


def _drawn(pattern: str, random: Random) -> str:
    def choose(found: re.Match[str]) -> str:
        choices = _PATTERNS["slots"][found[2]] if found[2] else found[1]
        return random.choice(choices.split("|"))

    while (drawn := _CHOICE.sub(choose, pattern)) != pattern:
        pattern = drawn
    return pattern
