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


def sample_of(posts: Sequence[str | None], max_posts: int) -> Sample:
    texts = pa.array(posts, pa.string())
    described = pa.table({"text": texts, **describe_texts(texts)})
    (chosen,) = samples(readable_texts(described), np.zeros(len(texts), int), 1, max_posts)
    words, is_english = np.asarray(described["n_words"]), np.asarray(described["is_english"], bool)
    return Sample(chosen.as_py(), int(words[is_english].sum()), int(words[~is_english].sum()))
