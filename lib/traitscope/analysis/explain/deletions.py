"""The posts and words that moved a user's shares, by scoring their posts again without each."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from traitscope.analysis.explain.explanation import (
    Explanation,
    PostEffect,
    strongest,
    strongest_words,
    without_tokens,
)
from traitscope.slda.model import SldaModel
from traitscope.text.tokens import split_chunk
from traitscope.text.words import remove_links_and_mentions

_MARKS = frozenset(".,;:!?…")
_TEXTS_AT_ONCE = 20_000


def explain_shares(model: SldaModel, posts: pd.DataFrame, top: int) -> list[Explanation]:
    """`posts` are the user's English ones, with `post_id`, `created_at` and `text`."""
    texts = pa.array(posts["text"], pa.string())
    shares = model.shares_and_labels(texts)[0]
    # The corpus's mean counts as this many posts of the user's.
    weights, means = np.transpose([(norm.weight, norm.mean) for norm in model.norms])
    size = len(posts) + weights
    scores = (shares.sum(0) + weights * means) / size
    of_posts = (shares - scores) / (size - 1)

    words = _Words(remove_links_and_mentions(texts).to_pylist())
    of_words = words.losses(model, shares) / size
    return [
        Explanation(
            name,
            float(scores[at]),
            len(posts),
            {"corpus_mean": float(means[at]), "posts": float(scores[at] - means[at])},
            [
                PostEffect.of(of_posts[row, at], posts.iloc[row], posts["text"].iloc[row])
                for row in strongest(of_posts[:, at], top)
            ],
            strongest_words(of_words[:, at], words.counts, top),
        )
        for at, name in enumerate(model.share_columns)
    ]


class _Words:
    def __init__(self, texts: list[str]) -> None:
        self._texts = texts
        self._tokens = [[t for chunk in text.split() for t in _split(chunk)] for text in texts]
        self.counts = Counter(t for tokens in self._tokens for t in tokens if t not in _MARKS)
        self._posts_with = defaultdict(list)
        for post, tokens in enumerate(self._tokens):
            for token in set(tokens):
                self._posts_with[token].append(post)

    def losses(self, model: SldaModel, shares: np.ndarray) -> np.ndarray:
        """Words x topics: how much the sum of the posts' shares falls without each word."""
        words = list(self.counts)
        pairs = [(row, post) for row, word in enumerate(words) for post in self._posts_with[word]]
        losses = np.zeros((len(words), shares.shape[1]))
        for start in range(0, len(pairs), _TEXTS_AT_ONCE):
            some = pairs[start : start + _TEXTS_AT_ONCE]
            edited = pa.array([self._without(post, words[row]) for row, post in some], pa.string())
            rows, posts = np.transpose(some)
            np.add.at(losses, rows, shares[posts] - model.shares_and_labels(edited)[0])
        return losses

    def _without(self, post: int, word: str) -> str:
        return without_tokens(self._texts[post], [t != word for t in self._tokens[post]], _split)


def _split(chunk: str) -> Sequence[str]:
    return split_chunk(chunk.lower())
