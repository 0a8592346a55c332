"""A dictionary made from the corpora's own text, as a rival to Empath for DEN's word graph."""

from collections import Counter

import numpy as np
from den_corpora import users
from sklearn.cluster import KMeans

from traitscope.encoder.model import Encoder
from traitscope.settings.den import EncoderSettings
from traitscope.text.dictionary import Dictionary, split_tokens

_WORDS, _CATEGORIES = 6000, 600
_EVERY = 8


def clustered_words() -> Dictionary:
    """The words and marks that most users wrote, grouped by their vectors. It reads no label."""
    written = (set(split_tokens(" ".join(posts))) for posts in users().posts[::_EVERY])
    writers = Counter(word for own in written for word in sorted(own))
    words = np.array([word for word, _ in writers.most_common(_WORDS)])
    vectors = Encoder(EncoderSettings()).embed(words.tolist())
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    groups = KMeans(_CATEGORIES, n_init=1, random_state=0).fit_predict(vectors)
    return Dictionary({str(group): words[groups == group].tolist() for group in np.unique(groups)})
