import math
from dataclasses import astuple

import numpy as np
import pyarrow as pa
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel

from slda_support import documents_of, planted_posts, run_here, table_of, write_planted_seeds
from traitscope.scorers.topics.shards import write_shards
from traitscope.scorers.topics.words import design_topics, tokenise_posts
from traitscope.settings.slda import SldaSettings
from traitscope.slda.coherence import coherences
from traitscope.slda.design import Designer
from traitscope.slda.shards import Shards, write_shard
from traitscope.store.location import Location


def ours(posts, topics, n_terms, folder):
    place = Location.of(folder)
    digests = {n: write_shard(place, n, documents_of(posts[n::3])) for n in range(3)}
    return coherences(Shards(place, digests, run_here), np.array(topics), n_terms)


def gensims(posts, topics, **options):
    texts, words = ([list(map(str, row)) for row in rows] for rows in (posts, topics))
    by_measure = [
        CoherenceModel(
            topics=words,
            texts=texts,
            dictionary=Dictionary(texts),
            coherence=measure,
            processes=1,
            **options,
        ).get_coherence_per_topic()
        for measure in ("u_mass", "c_npmi", "c_v")
    ]
    return np.transpose(by_measure)


def test_counted_on_spark_it_is_gensims(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("traitscope.spark.tasks.is_local", lambda _: False)
    texts, _ = planted_posts(300)
    rows = [("test", "post", str(n), str(n), True, text) for n, text in enumerate(texts)]
    columns = ["platform", "kind", "post_id", "user_id", "is_english", "text"]
    posts = spark.createDataFrame(rows, columns)
    designer = Designer(SldaSettings(seeds=write_planted_seeds(tmp_path)))
    folder = Location.of(tmp_path / "words")
    tokenised = tokenise_posts(table_of(posts, tmp_path), folder, designer.rules)
    design = design_topics(tokenised, designer)
    shards = write_shards(tokenised, design, 4, Location.of(tmp_path / "shards"))
    n_terms = len(design.words)
    topics = np.random.default_rng(0).permutation(np.flatnonzero(design.counts))[:24].reshape(3, 8)

    found = coherences(shards, topics, n_terms)

    encoded = design.vocabulary.encode(pa.array(texts)).to_arrow().to_pylist()
    assert len(shards.digests) == 4
    np.testing.assert_allclose([astuple(c) for c in found], gensims(encoded, topics), rtol=1e-6)


def test_posts_longer_than_the_windows_are_gensims(tmp_path):
    rng = np.random.default_rng(1)
    posts = [rng.permutation(200)[:length].tolist() for length in rng.integers(1, 200, 60)]
    topics = [range(10), range(5, 15)]

    found = ours(posts, topics, 200, tmp_path)

    np.testing.assert_allclose([astuple(c) for c in found], gensims(posts, topics), rtol=1e-6)


def test_a_repeated_word_stays_in_the_window_until_its_last_use_leaves(tmp_path):
    """gensim drops it with its first use, so here it is given the windows ready cut."""
    rng = np.random.default_rng(2)
    posts = [rng.integers(0, 12, length).tolist() for length in rng.integers(1, 40, 30)]
    windows = [post[i : i + 10] for post in posts for i in range(max(len(post) - 9, 1))]

    (found,) = ours(posts, [range(6)], 12, tmp_path)

    assert found.npmi == pytest.approx(gensims(windows, [range(6)])[0, 1])


def test_words_that_never_occur_are_passed_over(tmp_path):
    posts = [[0, 1], [0, 2], [1, 0, 2], [2], [1]]

    partly, wholly = ours(posts, [[0, 7, 1], [7, 8, 0]], 9, tmp_path)

    assert astuple(partly) == pytest.approx(gensims(posts, [[0, 1]])[0])
    assert all(map(math.isnan, astuple(wholly)))
