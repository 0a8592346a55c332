import math

import numpy as np
import pytest

from slda_support import FILLER, PLANTED, planted_posts, posts_of, write_planted_seeds
from traitscope.analysis.study import topic_models
from traitscope.analysis.study.corpus import Corpus
from traitscope.analysis.study.tables import TooLittleData
from traitscope.settings.slda import SldaSettings
from traitscope.slda.design import Designer


def designer_of(seeds):
    return Designer(SldaSettings(seeds=seeds, unseeded_topics=0, shares="theta", prior_weight=0))


@pytest.fixture(scope="module")
def designer(tmp_path_factory):
    return designer_of(write_planted_seeds(tmp_path_factory.mktemp("seeds")))


@pytest.fixture(scope="module")
def corpus(designer):
    return Corpus.of(posts_of(planted_posts(1000)[0]), designer, fewest_terms=4)


def top_words(corpus, topics, number):
    ranked = np.argsort(-topics.weights, axis=0)[:number].T
    return [{corpus.design.words[term] for term in corpus.common[top]} for top in ranked]


@pytest.mark.parametrize("name", ["slda", "guided_nmf", "lda", "nmf"])
def test_planted_topics_are_found_and_predict_unseen_posts(name, corpus, designer):
    arguments = (3, designer.settings) if name in ("lda", "nmf") else (designer,)

    topics = getattr(topic_models, name)(corpus, *arguments)

    assert set(map(frozenset, top_words(corpus, topics, 8))) == set(
        map(frozenset, PLANTED.values())
    )
    # A post draws on 16 of the 32 words.
    assert 15 < topics.perplexity < 24


def test_word_frequencies_have_the_perplexity_of_a_unigram_model(corpus, designer):
    counts = np.bincount(corpus.training.terms)
    scored = [term for post in corpus.held_out.to_arrow().to_pylist() for term in post[1::2]]

    found = topic_models.word_frequencies(corpus, 3, designer.settings).perplexity

    assert found == pytest.approx(math.exp(-np.log(counts[scored] / counts.sum()).mean()))


def test_lsa_spans_the_leading_singular_vectors(corpus, designer):
    matrix = topic_models.tf_idf(corpus.training, corpus.n_terms).toarray()[:, corpus.common]

    found = topic_models.lsa(corpus, 3, designer.settings)

    np.testing.assert_allclose(found.weights.T, np.abs(np.linalg.svd(matrix)[2][:3]), atol=1e-4)


def test_seeds_steer_guided_nmf_to_a_topic_that_nmf_passes_over(corpus, tmp_path):
    (tmp_path / "seeds.toml").write_text(f"filler = {FILLER[:4]}\nfood = ['pizza']")
    designer = designer_of(str(tmp_path / "seeds.toml"))
    corpus = Corpus.of(posts_of(corpus.texts.to_pylist()), designer, fewest_terms=3)

    assert set(FILLER[:4]) in top_words(corpus, topic_models.guided_nmf(corpus, designer), 4)
    assert set(FILLER[:4]) not in top_words(
        corpus, topic_models.nmf(corpus, 2, designer.settings), 4
    )


def test_held_out_posts_reach_neither_the_vocabulary_nor_the_fit(designer):
    texts = planted_posts(200)[0]
    texts[9::10] = [f"{text} zebra" for text in texts[9::10]]

    corpus = Corpus.of(posts_of(texts), designer, fewest_terms=4)

    assert (len(corpus.training), len(corpus.held_out)) == (180, 20)
    assert "zebra" not in corpus.design.words


def test_a_few_posts_are_too_few(designer):
    with pytest.raises(TooLittleData, match="too few to compare"):
        Corpus.of(posts_of(planted_posts(5)[0]), designer, fewest_terms=4)
