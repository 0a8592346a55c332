"""SLDA and its comparators, each fitted on a `Corpus` in one process."""

import math
import tempfile
import warnings
from dataclasses import dataclass

import numpy as np
import tomotopy
from numpy.typing import NDArray
from scipy import sparse
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from traitscope.analysis.study.corpus import Corpus
from traitscope.settings.slda import SldaSettings
from traitscope.slda.design import Designer
from traitscope.slda.documents import Documents
from traitscope.slda.fit import fit
from traitscope.slda.shards import Shards, write_shard
from traitscope.store.location import Location

_LDA_SWEEPS = 200
_NMF_PASSES = 400


@dataclass(frozen=True)
class Topics:
    """`weights` are the corpus's common terms by topics. `names` are those of the first topics."""

    weights: NDArray[np.float64]
    perplexity: float = math.nan
    names: tuple[str, ...] = ()
    chain_agreement: float | None = None


def slda(corpus: Corpus, designer: Designer) -> Topics:
    design = designer.design(corpus.word_terms)
    with tempfile.TemporaryDirectory("-traitscope") as scratch:
        folder = Location.of(scratch)
        digest = write_shard(folder, 0, design.vocabulary.encode(corpus.texts))
        shards = Shards(folder, {0: digest}, runner=lambda task, _: task(0))
        model = fit(design, shards, designer.settings, folder)
    phi = model.phi[[design.vocabulary.index[term] for term in corpus.common_terms]]
    # Without its rare terms, a topic is that much smaller.
    sizes = model.alpha * phi.sum(axis=0)
    perplexity = corpus.perplexity(phi, model.alpha.sum() * sizes / sizes.sum())
    return Topics(phi, perplexity, tuple(model.topics), model.fit["chain_agreement"])


def guided_nmf(corpus: Corpus, designer: Designer) -> Topics:
    """Vendrow et al. (2021): minimise |X - SA|^2 + lambda |Y - BA|^2, Y marking each topic's seeds.

    That is plain NMF of X with the rows of sqrt(lambda) Y beneath it. Those rows are given the
    length of X's first singular value, so that seeds guide a corpus of any size alike.
    """
    design, settings = designer.design(corpus.word_terms), designer.settings
    is_seed = design.is_seed[[design.vocabulary.index[term] for term in corpus.common_terms]]
    posts = _common_tf_idf(corpus)
    strength = TruncatedSVD(1, random_state=0).fit(posts).singular_values_[0]
    guides = strength * is_seed / np.sqrt(np.maximum(is_seed.sum(axis=0), 1))
    rows = sparse.vstack([posts, sparse.csr_array(guides.T)], format="csr")
    return _factorise(corpus, rows, len(design.seeds) + design.n_unseeded, settings)


def lda(corpus: Corpus, n_topics: int, settings: SldaSettings) -> Topics:
    """Collapsed Gibbs sampling, with SLDA's alpha and beta."""
    model = tomotopy.LDAModel(
        k=n_topics, alpha=settings.alpha, eta=settings.beta, seed=settings.seed
    )
    model.optim_interval = 0
    for post in corpus.training.to_arrow().to_pylist():
        if post:
            model.add_doc(list(map(str, post)))
    model.train(_LDA_SWEEPS, workers=1)
    phi = np.zeros((corpus.n_terms, n_topics))
    for topic in range(n_topics):
        phi[list(map(int, model.used_vocabs)), topic] = model.get_topic_word_dist(topic)
    weights = phi[corpus.common]
    return Topics(weights, corpus.perplexity(weights, np.full(n_topics, settings.alpha)))


def nmf(corpus: Corpus, n_topics: int, settings: SldaSettings) -> Topics:
    return _factorise(corpus, _common_tf_idf(corpus), n_topics, settings)


def lsa(corpus: Corpus, n_topics: int, settings: SldaSettings) -> Topics:
    """A word counts by the size of its loading. Signed loadings give no perplexity."""
    model = TruncatedSVD(n_topics, n_iter=20, random_state=settings.seed)
    return Topics(np.abs(model.fit(_common_tf_idf(corpus)).components_.T))


def word_frequencies(corpus: Corpus, n_topics: int, settings: SldaSettings) -> Topics:
    """No topics: what the words' frequencies give alone."""
    weights = corpus.common_counts[:, None].astype(np.float64)
    return Topics(weights, corpus.perplexity(weights, np.ones(1)))


def random_words(corpus: Corpus, n_topics: int, settings: SldaSettings) -> Topics:
    """Topics without meaning, which a sound measure of coherence should rank last."""
    return Topics(np.random.default_rng(settings.seed).random((len(corpus.common), n_topics)))


def tf_idf(posts: Documents, n_terms: int) -> sparse.csr_array:
    """Posts by terms, each row of length 1 or empty."""
    entries = np.ones(len(posts.terms)), posts.terms, posts.offsets.astype(np.int32)
    counts = sparse.csr_array(entries, (len(posts), n_terms), copy=True)
    counts.sum_duplicates()
    return sparse.csr_array(TfidfTransformer().fit_transform(counts))


def _common_tf_idf(corpus: Corpus) -> sparse.csr_array:
    return tf_idf(corpus.training, corpus.n_terms)[:, corpus.common]


def _factorise(
    corpus: Corpus, rows: sparse.csr_array, n_topics: int, settings: SldaSettings
) -> Topics:
    """For a perplexity, each word's count is shared among the topics as the factors explain it."""
    model = NMF(n_topics, init="nndsvda", max_iter=_NMF_PASSES, random_state=settings.seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        sizes = model.fit_transform(rows).sum(axis=0)
    explained = model.components_.T * sizes + np.finfo(float).tiny
    counts = corpus.common_counts[:, None] * (explained / explained.sum(axis=1, keepdims=True))
    perplexity = corpus.perplexity(counts + settings.beta, np.full(n_topics, settings.alpha))
    return Topics(model.components_.T, perplexity)
