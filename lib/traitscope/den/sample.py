"""What DEN reads of a user."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from traitscope.text.language import describe_texts
from traitscope.text.sampling import readable_texts, samples


class Sample(NamedTuple):
    """`texts` are as `text/sampling.py` chooses them. The counts are of all posts."""

    texts: Sequence[str]
    english_words: int
    other_words: int


def samples_of_posts(users: Sequence[Sequence[str | None]], max_posts: int) -> list[Sample]:
    """As the pipeline would, from each user's posts."""
    texts = pa.array([text for posts in users for text in posts], pa.string())
    owners = np.repeat(np.arange(len(users)), list(map(len, users)))
    described = pa.table({"text": texts, **describe_texts(texts)})
    chosen = samples(readable_texts(described), owners, len(users), max_posts).to_pylist()
    words, is_english = (
        np.nan_to_num(described["n_words"]),
        np.asarray(described["is_english"], bool),
    )
    english, other = (
        np.bincount(owners, words * own, len(users)) for own in (is_english, ~is_english)
    )
    return list(map(Sample, chosen, map(int, english), map(int, other)))


def sample_of(posts: Sequence[str | None], max_posts: int) -> Sample:
    return samples_of_posts([posts], max_posts)[0]
