"""Subjects that were planted in a corpus, and no seed names."""

import random

import numpy as np
import pyarrow as pa
import pytest

from slda_support import (
    PLANTED,
    design_and_shards,
    fit_texts,
    planted_posts,
    score_texts,
    table_of,
)
from traitscope.scorers.topics.shards import write_shards
from traitscope.scorers.topics.words import design_topics, tokenise_posts
from traitscope.settings.slda import SldaSettings
from traitscope.slda.design import Designer
from traitscope.slda.fit import fit
from traitscope.slda.offensive import masked
from traitscope.slda.subjects import name_subjects
from traitscope.store.location import Location

TEXTS, TOPICS = planted_posts(900)
CHAT = ["I really think that people know", "lol yeah today is a good day", "going to get things"]


def planted_topic(name):
    (topic,) = [topic for topic, words in PLANTED.items() if set(name.split(", ")) <= set(words)]
    return topic


@pytest.fixture(scope="module", params=[{}, {"shards": 4}, {"chains": 3}], ids=str)
def model(request, tmp_path_factory):
    rng = random.Random(0)
    texts = [f"{rng.choice(CHAT)} {text}" for text in TEXTS]
    settings = SldaSettings(unseeded_topics=4, **request.param)
    return fit_texts(texts, settings, tmp_path_factory.mktemp("fit"))


def test_each_planted_topic_is_a_subject_and_names_its_unseen_posts(model):
    texts, topics = planted_posts(200, seed=1)
    assert sorted(map(planted_topic, model.subjects)) == sorted(PLANTED)
    assert list(score_texts(model, texts).subject.map(planted_topic)) == topics


def test_the_largest_subject_comes_first(model):
    sizes = [model.fit["topics"][column]["size"] for column in model.mix_columns]
    assert model.mix_columns == ["subject_01", "subject_02", "subject_03"]
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize("text", [*CHAT, "The bus leaves at nine", "😭", "pizza tennis rocket"])
def test_a_post_on_no_subject_or_on_all_has_none(model, text):
    assert score_texts(model, [text]).subject[0] is None


def test_a_post_has_the_subject_that_is_likelier_than_all_else(model):
    finder, rng = model.subject_finder, random.Random(1)
    words = [word for planted in PLANTED.values() for word in planted]
    texts = [" ".join(rng.choices(words, k=rng.randint(1, 9))) for _ in range(300)]
    posts = model.vocabulary.encode(pa.array(texts))
    support = np.add.reduceat(finder.support[posts.terms].astype(float), posts.offsets[:-1])
    odds = finder.prior_odds * np.exp(support)
    chances = odds / (1 + odds.sum(axis=1, keepdims=True))
    expected = np.where(chances.max(axis=1) > 0.5, chances.argmax(axis=1), -1)
    assert list(finder.find(posts)) == list(expected) and set(expected) == {-1, 0, 1, 2}


def test_names_are_distinct_and_hold_no_slur_no_rare_word_and_no_word_twice():
    words = ["bullshit", "vaccine", "vaccinated", "dose", "clinic", "nurse", "zorblax"]
    uses = np.array([90.0, 80, 70, 60, 50, 40, 0])
    counts = np.column_stack([uses, uses, uses * (uses > 80), 0 * uses])
    names = name_subjects(counts, 0, words, np.ones(len(words), bool), 5)
    assert masked(words[0]) != words[0]
    assert names == {"vaccine, dose, clinic": 0, "vaccine, dose, clinic, nurse": 1}


def test_a_word_counts_once_in_a_post_and_a_users_name_is_in_no_subject(spark, tmp_path):
    """The posts on space address Zorblax. Rocket is a user too, but also an ordinary word."""
    added = {"food": "", "sport": "", "space": " zorblax quuxify quuxify"}
    texts = [text + added[topic] for text, topic in zip(TEXTS, TOPICS, strict=True)]
    users = ["Zorblax", "Rocket", *map(str, range(2, len(texts)))]
    rows = spark.createDataFrame(
        [("test", "post", user, user, True, text) for user, text in zip(users, texts, strict=True)],
        ["platform", "kind", "post_id", "user_id", "is_english", "text"],
    )
    settings, folder = SldaSettings(unseeded_topics=4, max_rounds=2), Location.of(tmp_path)
    posts = tokenise_posts(table_of(rows, tmp_path), folder / "words", Designer(settings).rules)
    design = design_topics(posts, Designer(settings))
    model = fit(design, write_shards(posts, design, 1, folder / "shards"), settings, folder / "fit")

    uses = dict(zip(model.words, model.counts, strict=True))
    subjects = list(model.subjects.values())
    assert uses["quuxify"].sum() == uses["zorblax"].sum() == TOPICS.count("space")
    assert not uses["zorblax"][subjects].any()
    assert uses["quuxify"][subjects].sum() > 100 and uses["rocket"][subjects].sum() > 50

    hidden = design_topics(posts, Designer(settings), has_pseudonyms=True)
    is_topical = dict(zip(hidden.words, hidden.is_topical, strict=True))
    assert [is_topical[word] for word in ("zorblax", "quuxify", "rocket")] == [False, False, True]


def test_a_clusters_tasks_and_one_machines_threads_give_the_same_fit(spark, tmp_path, monkeypatch):
    rows = spark.createDataFrame(
        [("test", "post", str(n), str(n), True, text) for n, text in enumerate(TEXTS)],
        ["platform", "kind", "post_id", "user_id", "is_english", "text"],
    )
    settings, folder = SldaSettings(unseeded_topics=4, max_rounds=2), Location.of(tmp_path)
    posts = tokenise_posts(table_of(rows, tmp_path), folder / "words", Designer(settings).rules)
    design, counts = design_topics(posts, Designer(settings)), []
    for name in ("threads", "tasks"):
        monkeypatch.setattr("traitscope.spark.tasks.is_local", lambda _, n=name: n == "threads")
        shards = write_shards(posts, design, 3, folder / name / "shards")
        counts.append(fit(design, shards, settings, folder / name / "fit").counts)
    assert counts[0].any() and (counts[0] == counts[1]).all()


def test_a_narrow_corpus_gets_no_subject_twice(tmp_path):
    texts, topics = planted_posts(3000)
    found = score_texts(fit_texts(texts, SldaSettings(), tmp_path), texts).subject
    assert found.nunique() == len(PLANTED) and list(found.map(planted_topic)) == topics


@pytest.mark.parametrize(("posts", "subjects"), [(100, 0), (900, 7), (7200, 13)])
def test_more_text_gets_more_subjects(posts, subjects, tmp_path):
    design, _ = design_and_shards(planted_posts(posts)[0], SldaSettings(), tmp_path)
    assert design.n_unseeded == 1 + subjects
