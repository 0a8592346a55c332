import weakref
import zlib
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from den.made_up import labelled_posts, write_corpus
from traitscope.den import epochs, ridge
from traitscope.den.builder import GraphBuilder
from traitscope.den.features import Features
from traitscope.den.graph import UserGraph
from traitscope.den.training import held_out_figures, train_model
from traitscope.den.views import whole, whole_and_halves
from traitscope.store.location import Location


def changed(recipe, den=(), **train):
    return replace(
        recipe,
        den=recipe.den.model_copy(update=dict(den)),
        train=recipe.train.model_copy(update=train),
    )


def assert_same_model(first, second, **tolerance):
    tolerance = tolerance or {"atol": 0, "rtol": 0}
    torch.testing.assert_close(first.network.state_dict(), second.network.state_dict(), **tolerance)


@pytest.fixture
def train(corpus, split, tmp_path):
    def train(recipe, name="first", corpus=corpus):
        return train_model(recipe, corpus, split, Location.of(tmp_path / name))

    return train


def test_a_split_deals_every_user_once_and_keeps_the_mix(corpus, split):
    assert sorted(np.concatenate(split)) == list(range(150))
    assert [len(rows) for rows in split] == [90, 30, 30]
    shares = [corpus.labels[rows, 0].mean() for rows in split]
    assert max(shares) - min(shares) < 0.05
    assert set(corpus.split(0.2, 0.2, seed=2).test) != set(split.test)


def test_classes_and_scores_are_learnt_despite_missing_labels(model, corpus, split):
    figures = held_out_figures(model, corpus, split.test)
    assert figures["mbti_e"]["auc"] > 0.9 and figures["mbti_t"]["auc"] > 0.9
    assert figures["big5_e_score"]["correlation"] > 0.7
    assert figures["big5_e_score"]["mean_error"] < 6


@pytest.mark.parametrize("without", [{}, {"short_term": False}, {"long_term": False}])
def test_the_network_learns_by_itself(recipe, train, corpus, split, without):
    model = train(changed(recipe, {"linear_branch": False, **without}, epochs=12, batch_users=8))
    assert held_out_figures(model, corpus, split.test)["mean"]["auc"] > 0.8


def test_the_same_seed_gives_the_same_model_whatever_the_test_labels(
    recipe, train, corpus, split, model
):
    labels = corpus.labels.copy()
    labels[split.test, :2] = 1 - labels[split.test, :2]
    again = train(recipe, corpus=replace(corpus, labels=labels))
    assert_same_model(again, model)
    assert again.description == model.description
    np.testing.assert_array_equal(again.linear.ridge.word_weights, model.linear.ridge.word_weights)


def test_labels_that_are_noise_give_scores_near_their_share(recipe, train, corpus, split):
    shuffled = replace(corpus, labels=np.random.default_rng(0).permutation(corpus.labels))
    model = train(recipe, corpus=shuffled)
    scores = model.score_graphs([graph for _, graph in corpus.graphs(split.test)])[:, 0]
    assert np.abs(scores - model.description.traits[0].mean).mean() < 0.1


def test_training_stops_early_and_keeps_the_best_epoch(recipe, train, corpus):
    noise = replace(corpus, labels=np.random.default_rng(0).permutation(corpus.labels))
    eager = changed(recipe, {"linear_branch": False}, epochs=40, patience=2, learning_rate=0.03)
    model = train(eager, corpus=noise)
    losses = [epoch["validation_loss"] for epoch in model.description.record["history"]]
    best = 1 + int(np.argmin(losses))
    assert len(losses) == best + 2 < 40
    assert_same_model(model, train(changed(eager, epochs=best), "second", noise))


def test_a_killed_training_resumes_to_the_same_model(recipe, train, model, monkeypatch):
    started, real = [], epochs._train_epoch

    def dying_once(*arguments):
        started.append(arguments[-1])
        if started == [1, 2, 3]:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(epochs, "_train_epoch", dying_once)
    with pytest.raises(KeyboardInterrupt):
        train(recipe)
    resumed = train(recipe)
    assert started == [1, 2, 3, 3]
    assert resumed.description == model.description
    assert_same_model(resumed, model)


def test_accumulating_a_step_does_not_change_it(recipe, train, model):
    assert_same_model(train(changed(recipe, users_at_once=3)), model, atol=1e-4, rtol=0)


def test_training_holds_only_a_few_users_at_a_time(recipe, tmp_path, monkeypatch):
    corpus = write_corpus(tmp_path, recipe, labelled_posts(350), ["mbti_e"])
    alive, counts = weakref.WeakValueDictionary(), []

    def watch(owner, name, part):
        real = getattr(owner, name)

        def watched(*arguments):
            made = real(*arguments)
            alive[len(counts)] = part(made)
            counts.append(len(alive))
            return made

        monkeypatch.setattr(owner, name, watched)

    watch(UserGraph, "from_bytes", lambda graph: graph)
    watch(Features, "profile", lambda profile: profile.words)
    monkeypatch.setattr(ridge, "BLOCK_USERS", 40)
    split = corpus.split(0.05, 0, seed=1)
    train_model(changed(recipe, epochs=1), corpus, split, Location.of(tmp_path / "epochs"))
    assert len(counts) > 1000 and max(counts) < 130


def test_a_word_that_few_users_wrote_leaves_no_trace(recipe):
    texts = ["common rarename", "common rarename", "common"]
    graphs = [graph_of(recipe, [text]) for text in texts]
    features = Features.fit(graphs, recipe.dictionary, parts=0, pairs=10)
    assert features.buckets.tolist() == [zlib.crc32(b"common") % 2**20]


def test_words_and_pairs_are_weighted_as_scikit_learn_would(recipe):
    users = [list(own["text"]) for _, own in labelled_posts(8).groupby("user_id")]
    graphs = [graph_of(recipe, own) for own in users]
    features = Features.fit(graphs, recipe.dictionary, parts=0, pairs=10_000)
    expected = np.zeros((8, 8))
    for length, power, weight in [(1, 1.25, 1), (2, 1, 0.6)]:
        grams = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(length, length)).build_analyzer()
        documents = [[gram for text in posts for gram in grams(text)] for posts in users]
        tfidf = TfidfVectorizer(analyzer=list, min_df=3, sublinear_tf=True, norm=None)
        rows = tfidf.fit_transform(documents).toarray() * tfidf.idf_ ** (power - 1)
        expected += weight * cosine_similarity(rows)
    ours = np.zeros((8, len(features.buckets)))
    for row, graph in zip(ours, graphs, strict=True):
        profile = features.profile([graph], recipe.dictionary, [whole(graph)])
        row[profile.word_columns] = profile.words[0]
    np.testing.assert_allclose(ours @ ours.T, expected, atol=1e-5)


def test_users_and_views_are_counted_together_as_each_is_alone(recipe):
    users = [list(own["text"]) for _, own in labelled_posts(6).groupby("user_id")]
    # A count too large for the table of damped ones, and a user without a known word.
    users += [[" ".join(users[0][0].split()[:1] * 60)] * 20, ["qqq", "zzz"]]
    graphs = [graph_of(recipe, own) for own in users]
    GraphBuilder(recipe.den, recipe.dictionary, recipe.encoder).embed(graphs)
    features = Features.fit(graphs, recipe.dictionary, recipe.encoder.parts, pairs=100)

    def rows(profile):
        cut = (np.split(each, profile.cuts, -1) for each in (profile.word_columns, profile.words))
        words = np.zeros((len(profile.cuts) + 1, len(profile.words), len(features.buckets)))
        for own, columns, values in zip(words, *cut, strict=True):
            own[:, columns] = values
        return np.hstack([np.vstack(words), *profile.dense])

    shown = list(map(whole_and_halves, graphs))
    pairs = zip(graphs, shown, strict=True)
    parts = [g.with_posts(np.flatnonzero(view)) for g, own in pairs for view in own.T]
    alone = [rows(features.profile([g], recipe.dictionary, [whole(g)])) for g in parts]
    together = rows(features.profile(graphs, recipe.dictionary, shown))
    np.testing.assert_allclose(together, np.vstack(alone), atol=1e-4)


def graph_of(recipe, texts):
    builder = GraphBuilder(recipe.den, recipe.dictionary, recipe.encoder)
    pieces = recipe.encoder.tokenizer.truncate(texts)
    return builder.graph_of(pieces.texts, pieces.ids)
