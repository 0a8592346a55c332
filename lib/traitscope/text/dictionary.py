"""A psychological dictionary: terms, their categories, and where they occur in a text."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from traitscope.lists import Lists, offsets_of
from traitscope.text.function_words import CLASSES

Split = Callable[[str], list[str]]

WILDCARD = "*"
_TOKEN = re.compile(r"\w+(?:'\w+)*|\.\.\.|\S")


def split_tokens(text: str) -> list[str]:
    """Words and marks. A term is split the same way, so `sort of` and `:)` are both phrases."""
    return _TOKEN.findall(text.lower().replace("’", "'").replace("…", "..."))


class Dictionary:
    """A term that ends in `*` matches any ending. Terms are known by their place in `terms`."""

    def __init__(self, members: Mapping[str, Iterable[str]], split: Split = split_tokens) -> None:
        """`members` gives the terms of each category, and `split` the tokens of a term or text."""
        self.split = split
        self.members = {
            name: sorted({_spelling(term, split) for term in terms})
            for name, terms in members.items()
        }
        self.terms = sorted({term for terms in self.members.values() for term in terms})
        self._numbers = {term: number for number, term in enumerate(self.terms)}
        self._stems = {term[:-1]: n for term, n in self._numbers.items() if _is_stem(term)}
        self._longest_stem = max(map(len, self._stems), default=0)
        # What a phrase has before each of its spaces.
        phrases = (term.split(" ") for term in self.terms if " " in term)
        self.openings = {" ".join(each[:end]) for each in phrases for end in range(1, len(each))}

    @cached_property
    def membership(self) -> np.ndarray:
        """Terms x categories, true where the term is in the category."""
        table = np.zeros((len(self.terms), len(self.members)), bool)
        for column, terms in enumerate(self.members.values()):
            table[[self._numbers[term] for term in terms], column] = True
        return table

    @cached_property
    def categories(self) -> Lists:
        """For each term, the numbers of its categories."""
        columns = self.membership.nonzero()[1].astype(np.int32)
        return Lists(columns, offsets_of(self.membership.sum(1)))

    def find(self, text: str) -> list[int]:
        """The terms of a text, in order. Each token belongs to one term at most.

        The longest phrase wins, then the exact word, then the longest wildcard.
        """
        tokens = self.split(text)
        term_of = self.term_of if self._stems else self._numbers.get
        found, free_from = [], 0
        for end, words in enumerate(tokens, 1):
            if end <= free_from:
                continue
            best = term_of(words)
            while words in self.openings and end < len(tokens):
                words, end = f"{words} {tokens[end]}", end + 1
                if (number := term_of(words)) is not None:
                    best, free_from = number, end
            if best is not None:
                found.append(best)
        return found

    def term_of(self, words: str) -> int | None:
        """The term that is this whole word or phrase, or else its longest wildcard."""
        if words in self._numbers:
            return self._numbers[words]
        last_word = words.rfind(" ") + 1
        for length in range(min(len(words), self._longest_stem), last_word, -1):
            if words[:length] in self._stems:
                return self._stems[words[:length]]
        return None


def open_dictionary() -> Dictionary:
    """Empath's categories (Fast, Chen and Bernstein, 2016) with function words and style."""
    members = {}
    # Importing empath would load an HTTP client, for a service that we do not use.
    empath = Path(str(distribution("empath").locate_file("empath/data/categories.tsv")))
    for line in empath.read_text(encoding="utf-8").splitlines():
        category, *terms = line.strip().split("\t")
        members[category] = [term.replace("_", " ") for term in terms]
    members |= {f"function.{name}": list(words) for name, words in CLASSES.items()}
    style = tomllib.loads(Path(__file__).with_name("style_words.toml").read_text("utf-8"))
    return Dictionary(members | {f"style.{name}": words.split() for name, words in style.items()})


def _is_stem(term: str) -> bool:
    return len(term) > 1 and term.endswith(WILDCARD) and term[-2] != " "


def _spelling(term: str, split: Split) -> str:
    """A term's tokens with single spaces between them."""
    if term.isascii() and term.isalnum():
        return term.lower()
    term = term.strip()
    if _is_stem(term):
        return " ".join(split(term[:-1])) + WILDCARD
    return " ".join(split(term))
