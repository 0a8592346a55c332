"""The one cleaned corpus that all topic models are fitted on and measured against."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from traitscope.analysis.study.tables import TooLittleData
from traitscope.slda.design import Design, Designer
from traitscope.slda.documents import Documents
from traitscope.slda.inference import NO_LABEL, completion_log_likelihood
from traitscope.slda.model import SldaModel
from traitscope.slda.word_counts import words_of

HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class Corpus:
    """The training posts decide the vocabulary.

    Seeds add rare terms to it, which differ with the seeds. So every model is measured on the
    `common` terms alone, and `training` and `held_out` hold no others.
    """

    texts: pa.Array
    word_terms: pa.Table
    design: Design
    common: NDArray[np.int64]
    training: Documents
    held_out: Documents

    @classmethod
    def of(cls, sample: pa.RecordBatch, designer: Designer, fewest_terms: int) -> Corpus:
        """`sample` has each post's `platform`, `user_id` and `text`."""
        settings = designer.settings
        is_held_out = np.arange(len(sample)) % HELD_OUT_EVERY == HELD_OUT_EVERY - 1
        seen = sample.filter(pa.array(~is_held_out))
        texts, word_terms = seen["text"], words_of(seen, designer.rules, settings.min_count)
        design = designer.design(word_terms)
        ranked = np.argsort(-design.common_counts, kind="stable")[: settings.max_terms]
        common = ranked[design.is_common[ranked]]
        training, held_out = (
            (posts := design.vocabulary.encode(part)).keeping(np.isin(posts.terms, common))
            for part in (texts, sample["text"].filter(pa.array(is_held_out)))
        )
        if min(len(common), len(training)) < fewest_terms or not (held_out.lengths > 1).any():
            raise TooLittleData(
                f"{len(sample):,} posts with {len(common):,} common terms are too few to compare "
                f"topic models on. A term is common if {settings.min_count} users write it "
                "(slda.min_count)."
            )
        return cls(texts, word_terms, design, common, training, held_out)

    @property
    def n_terms(self) -> int:
        return len(self.design.words)

    @property
    def common_terms(self) -> list[str]:
        return [self.design.vocabulary.terms[term] for term in self.common]

    @property
    def common_counts(self) -> NDArray[np.int64]:
        return self.design.counts[self.common]

    def perplexity(self, weights: NDArray[np.float64], alpha: NDArray[np.float64]) -> float:
        """Of the held-out posts, by completion. `weights` are common terms by topics."""
        phi = np.zeros((self.n_terms, len(alpha)))
        phi[self.common] = weights / weights.sum(axis=0)
        likelihood, n_tokens = completion_log_likelihood(self.held_out, phi, alpha)
        return math.exp(-likelihood / n_tokens)


@dataclass(frozen=True)
class Labelled:
    """`labels` holds the topics' names."""

    posts: Documents
    n_terms: int
    shares: NDArray[np.float64]
    labels: NDArray[np.str_]

    @classmethod
    def of(
        cls,
        model: SldaModel,
        posts: Documents,
        shares: NDArray[np.float64],
        labels: NDArray[np.int64],
    ) -> Labelled:
        """Those of the posts that have a label."""
        has_label = labels != NO_LABEL
        return cls(
            Documents.from_arrow(posts.to_arrow().filter(pa.array(has_label))),
            len(model.words),
            shares[has_label, : len(model.topics)],
            np.array(model.topics)[labels[has_label]],
        )
