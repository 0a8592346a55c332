"""How alike posts are within a label and between labels (the paper's section 5.2.2)."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from traitscope.analysis.study.corpus import Labelled
from traitscope.analysis.study.tables import Table, TooLittleData
from traitscope.analysis.study.topic_models import tf_idf


def similarity(distributions: Mapping[str, Labelled]) -> list[Table]:
    keys, figures = ["distribution", "label", "other_label"], ["shares_cosine", "words_cosine"]
    rows = [(name, *row) for name, posts in distributions.items() for row in _rows(posts)]
    if not rows:
        raise TooLittleData("No two posts have the same label.")
    explanation = (
        "The mean cosine over all pairs of sampled posts, one of each label. The shares decide "
        "the label, so their cosine is high within it for any model; that of the posts' words "
        "(TF-IDF) is the harder test."
    )
    frame = pd.DataFrame(rows, columns=[*keys, *figures])
    return [Table("similarity", "Similarity", explanation, frame, keys=keys, figures=figures)]


def mean_cosines(vectors: csr_array, members: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Groups by groups, from the sums of unit vectors. No row is paired with itself."""
    sums, sizes = members.astype(float) @ normalize(vectors), members.sum(axis=1)
    return (sums @ sums.T - np.diag(sizes)) / (np.outer(sizes, sizes) - np.diag(sizes))


def _rows(labelled: Labelled) -> Iterator[tuple[str, str, float, float]]:
    names, sizes = np.unique(labelled.labels, return_counts=True)
    names = names[sizes > 1]
    if not len(names):
        return
    members = names[:, None] == labelled.labels
    of_shares = mean_cosines(csr_array(labelled.shares), members)
    of_words = mean_cosines(tf_idf(labelled.posts, labelled.n_terms), members)
    for i, j in itertools.combinations_with_replacement(range(len(names)), 2):
        yield str(names[i]), str(names[j]), of_shares[i, j], of_words[i, j]
