"""The sampled posts that a fitted model gives a label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from traitscope.slda.documents import Documents
from traitscope.slda.inference import NO_LABEL
from traitscope.slda.model import SldaModel


@dataclass(frozen=True)
class Labelled:
    """`labels` holds the topics' names."""

    posts: Documents
    n_terms: int
    shares: NDArray[np.float64]
    labels: NDArray[np.str_]

    @classmethod
    def of(cls, sample: pa.Array, model: SldaModel) -> Labelled:
        shares, labels = model.shares_and_labels(sample)
        has_label = labels != NO_LABEL
        return cls(
            model.vocabulary.encode(sample.filter(pa.array(has_label))),
            len(model.words),
            shares[has_label],
            np.array(model.topics)[labels[has_label]],
        )
