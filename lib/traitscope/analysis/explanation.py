"""Why a user got a score. An effect is the score, less the score without that post or word."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import Self

import numpy as np
import pandas as pd

_NO_EFFECT = 1e-9


@dataclass(frozen=True)
class PostEffect:
    effect: float
    post_id: str
    created_at: str | None
    text: str

    @classmethod
    def of(cls, effect: float, post: pd.Series, text: str) -> Self:
        time = None if pd.isna(post["created_at"]) else post["created_at"].isoformat()
        return cls(effect, post["post_id"], time, text)


@dataclass(frozen=True)
class WordEffect:
    """Of a word or a category, which occurs `count` times."""

    effect: float
    name: str
    count: int


@dataclass(frozen=True)
class Explanation:
    """The lists go from what raised the score most to what lowered it most."""

    name: str
    score: float
    posts_read: int
    # They add up to the score.
    parts: dict[str, float]
    posts: list[PostEffect]
    words: list[WordEffect]
    categories: list[WordEffect] = field(default_factory=list)
    # The long term's share of the network's view of the user; DEN alone has one.
    gate: float | None = None


def strongest(effects: np.ndarray, top: int) -> list[int]:
    """The places of the `top` largest effects in each direction, in falling order."""
    order = np.argsort(-effects, kind="stable")
    raising, lowering = order[effects[order] > _NO_EFFECT], order[effects[order] < -_NO_EFFECT]
    return [*raising[:top].tolist(), *lowering[-top:].tolist()]


def strongest_words(effects: np.ndarray, counts: Mapping[str, int], top: int) -> list[WordEffect]:
    """`effects` are in the order of `counts`."""
    names = list(counts)
    return [WordEffect(effects[at], names[at], counts[names[at]]) for at in strongest(effects, top)]


def without_tokens(
    text: str, is_kept: Sequence[bool], split: Callable[[str], Sequence[str]]
) -> str:
    """`is_kept` is for each token of `split`. Runs of non-blanks that lose none stay as written."""
    flags, chunks = iter(is_kept), []
    for chunk in text.split():
        tokens = split(chunk)
        kept = list(compress(tokens, list(islice(flags, len(tokens)))))
        chunks += [chunk] if len(kept) == len(tokens) else kept
    return " ".join(chunks)
