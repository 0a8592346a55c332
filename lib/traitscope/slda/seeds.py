"""Seed files, and the choice of seeds for a corpus."""

import json
import re
import tomllib
from collections.abc import Callable

from traitscope.errors import TraitscopeError, brief
from traitscope.settings.section import BUNDLED_CONF
from traitscope.store.location import Location
from traitscope.text.morphology import frequency
from traitscope.text.tokens import split_chunk

Seeds = dict[str, list[str]]
PEN = ("psychoticism", "extraversion", "neuroticism")
NEUTRAL = "neutral"

_MOST_TOPICS = 500
_UNSEEDED = r"unseeded_|subject_\d+$"
_EXAMPLE = 'Give each topic a list of words, as in: food = ["pizza", "soup"]'


def read_seeds(path: str = "") -> Seeds:
    """Topic names, fit for a column's name, with their seeds as tokens. By default, PEN's."""
    file = Location.of(path or BUNDLED_CONF / "words" / "seeds.toml")
    parse = json.loads if file.name.lower().endswith(".json") else tomllib.loads
    try:
        table = parse(file.read_bytes().decode("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise TraitscopeError(
            f"Cannot read the seed file {file} as TOML or JSON: {brief(error)}\n{_EXAMPLE}"
        ) from None
    if not isinstance(table, dict) or not 0 < len(table) <= _MOST_TOPICS:
        raise TraitscopeError(f"{file} must name 1 to {_MOST_TOPICS} topics. {_EXAMPLE}")
    seeds: Seeds = {}
    for title, words in table.items():
        name = re.sub(r"\W+", "_", title.lower()).strip("_")
        if name in ("", "label", "none", NEUTRAL, *seeds) or re.match(_UNSEEDED, name):
            raise TraitscopeError(f"In {file}, the topic {title!r} needs another name.")
        if not (isinstance(words, list) and words and all(isinstance(w, str) for w in words)):
            raise TraitscopeError(f"In {file}, {title!r} is not a list of words. {_EXAMPLE}")
        seeds[name] = list(dict.fromkeys(_as_token(word, file) for word in words))
    return seeds


def _as_token(seed: str, file: Location) -> str:
    tokens = [token for chunk in seed.lower().split() for token in split_chunk(chunk)]
    if len(tokens) != 1 or re.search(r"[\d*]", seed.lower().replace(tokens[0], "")):
        raise TraitscopeError(
            f"In {file}, the seed {seed!r} is not one word or emoji. "
            "Phrases, digits and wildcards cannot be seeds; inflections are matched already."
        )
    return tokens[0]


def most_frequent(
    seeds: Seeds,
    spares: Seeds,
    size: int,
    term_of: Callable[[str], str],
    count_of: Callable[[str], int],
) -> Seeds:
    """`size` seeds of distinct terms for each topic: its own by frequency, then its spares.

    Where the corpus cannot tell, the commoner word in English comes first.
    """
    taken = {term_of(word) for words in seeds.values() for word in words}
    chosen = {}
    for topic, words in seeds.items():
        free = [word for word in spares.get(topic, []) if term_of(word) not in taken]
        by_term: dict[str, str] = {}
        for group in (words, free):
            for word in sorted(group, key=lambda w: (-count_of(term_of(w)), -frequency(w), w)):
                by_term.setdefault(term_of(word), word)
        chosen[topic] = list(by_term.values())[:size]
        taken.update(map(term_of, chosen[topic]))
    return chosen


def against_rest(seeds: Seeds, topic: str) -> Seeds:
    """Two topics: `topic`, and `not_topic` with all the other seeds."""
    rest = [word for name, words in seeds.items() if name != topic for word in words]
    return {topic: seeds[topic], f"not_{topic}": list(dict.fromkeys(rest))}
