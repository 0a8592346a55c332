"""Explains any score made from sums, by scoring the user again without each post or word."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from traitscope.analysis.explanation import (
    Explanation,
    PostEffect,
    strongest,
    strongest_words,
    without_tokens,
)
from traitscope.errors import TraitscopeError
from traitscope.scorers.base import USER_COUNTS, Scorer, post_columns, user_counts
from traitscope.store.arrow_tables import with_columns
from traitscope.store.schema import POSTS
from traitscope.text.tokens import split_chunk
from traitscope.text.words import count_words, remove_links_and_mentions

_MARKS = frozenset(".,;:!?…")
_TEXTS_AT_ONCE = 20_000


def explain_by_deletion(
    scorer: Scorer,
    finish: Callable[[pd.DataFrame], Any],
    posts: pd.DataFrame,
    names: Sequence[str],
    top: int,
) -> list[Explanation]:
    """`posts` are all the user's, with the columns of `schema.POSTS`."""
    if scorer.sample_size:
        raise TraitscopeError(
            f"{scorer.title} reads a sample of texts, so it needs its own `explain`."
        )

    def scores_of(sums: np.ndarray) -> np.ndarray:
        users = pd.DataFrame(sums, columns=[*USER_COUNTS, *scorer.sums])
        return pd.DataFrame(finish(users))[list(names)].to_numpy(float)

    batch = pa.RecordBatch.from_pandas(posts, POSTS, preserve_index=False)
    counts = _counts(scorer, batch)
    total, words = counts.sum(0), _Words(batch)
    (scores,) = scores_of(total[None])
    of_posts, of_words = (
        np.nan_to_num(scores - scores_of(total - lost))
        for lost in (counts, words.losses(scorer, counts))
    )
    return [
        Explanation(
            name,
            float(scores[at]),
            int(posts["is_english"].sum()),
            {},
            [
                PostEffect.of(of_posts[row, at], posts.iloc[row], posts["text"].iloc[row])
                for row in strongest(of_posts[:, at], top)
            ],
            strongest_words(of_words[:, at], words.counts, top),
        )
        for at, name in enumerate(names)
    ]


def _counts(scorer: Scorer, posts: pa.RecordBatch) -> np.ndarray:
    scored = with_columns(posts, post_columns(scorer, posts))
    return np.hstack([user_counts(posts), csr_array(scorer.count(scored), dtype=float).toarray()])


class _Words:
    """Those of the English posts."""

    def __init__(self, posts: pa.RecordBatch) -> None:
        self._posts = posts
        self._texts = remove_links_and_mentions(posts["text"]).to_pylist()
        self._tokens = [
            [token for chunk in text.split() for token in _split(chunk)] if is_english else []
            for text, is_english in zip(self._texts, posts["is_english"].to_pylist(), strict=True)
        ]
        self.counts = Counter(t for tokens in self._tokens for t in tokens if t not in _MARKS)
        self._posts_with = defaultdict(list)
        for post, tokens in enumerate(self._tokens):
            for token in set(tokens):
                self._posts_with[token].append(post)

    def losses(self, scorer: Scorer, counts: np.ndarray) -> np.ndarray:
        """Words x sums: how much each of the user's sums falls without each word."""
        words = list(self.counts)
        pairs = [(row, post) for row, word in enumerate(words) for post in self._posts_with[word]]
        losses = np.zeros((len(words), counts.shape[1]))
        for start in range(0, len(pairs), _TEXTS_AT_ONCE):
            some = pairs[start : start + _TEXTS_AT_ONCE]
            texts = pa.array([self._without(post, words[row]) for row, post in some], pa.string())
            rows, posts = np.transpose(some)
            edits = {"text": texts, "n_words": count_words(texts)}
            edited = with_columns(self._posts.take(posts), edits)
            np.add.at(losses, rows, counts[posts] - _counts(scorer, edited))
        return losses

    def _without(self, post: int, word: str) -> str:
        return without_tokens(self._texts[post], [t != word for t in self._tokens[post]], _split)


def _split(chunk: str) -> Sequence[str]:
    return split_chunk(chunk.lower())
