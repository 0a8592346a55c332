"""Which of a user's posts DEN reads. `spark/samples.py` applies the same rule to a dump."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from traitscope.text.language import is_english
from traitscope.text.words import count_words

# More than the encoder reads of one user at the default settings.
LONGEST_TEXT = 100_000


class Sample(NamedTuple):
    """`texts` are the distinct English posts with the lowest MD5 hashes, in that order.

    The sample of two dumps is the sample of their samples. The counts are of all posts.
    """

    texts: Sequence[str]
    english_words: int
    other_words: int


def sample_of(posts: Sequence[str | None], max_posts: int) -> Sample:
    texts = pa.array([post for post in posts if post], pa.string())
    words, english = np.asarray(count_words(texts)), np.asarray(is_english(texts), bool)
    usable = {
        text[:LONGEST_TEXT] for text in texts.filter(pa.array(english & (words > 0))).to_pylist()
    }
    by_hash = sorted(
        usable, key=lambda text: hashlib.md5(text.encode(), usedforsecurity=False).digest()
    )
    return Sample(by_hash[:max_posts], int(words[english].sum()), int(words[~english].sum()))
