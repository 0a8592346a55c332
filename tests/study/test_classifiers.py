import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import MultinomialNB

from slda_support import documents_of
from traitscope.analysis.study.classifiers import classify
from traitscope.analysis.study.corpus import Labelled
from traitscope.analysis.study.folds import Problem, run_fold
from traitscope.analysis.study.tables import TooLittleData
from traitscope.settings.analysis import StudySettings


def classified(posts, labels):
    labelled = Labelled(documents_of(posts), 100, np.empty(0), np.array(labels))
    settings = StudySettings(folds=3, trees=3)
    tables = classify({"all": labelled}, settings, 0, lambda value, jobs: [j(value) for j in jobs])
    return [table.rows for table in tables]


def random_posts(number, length=8):
    return np.random.default_rng(0).integers(10, 60, (number, length)).tolist()


def test_a_label_that_a_word_decides_is_learnt_and_one_that_order_decides_needs_bigrams():
    labels = ["a", "b"] * 60
    by_word = [[label == "a", *post] for label, post in zip(labels, random_posts(120), strict=True)]
    by_order = [[int(first), 1 - first, *rest] for first, *rest in by_word]

    def tree(posts):
        scores, _ = classified([list(map(int, post)) for post in posts], labels)
        return scores.query("classifier == 'decision tree'").groupby("features").f1.max()

    assert tree(by_word).unigrams == 1
    assert tree(by_order).bigrams == 1
    assert tree(by_order).unigrams < 0.65


@pytest.fixture(scope="module")
def of_noise():
    """Labels that have nothing to do with the posts, each post given three times."""
    labels = ["a"] * 300 + ["b"] * 50 + ["c"] * 40 + ["too rare"] * 5
    return classified(random_posts(len(labels)) * 3, labels * 3)


def test_neither_smote_nor_repeated_posts_leak_into_the_tested_fold(of_noise):
    scores, _ = of_noise

    assert set(scores.posts) == {390}
    assert scores.auc.between(0.38, 0.62).all()
    assert len(scores) == 3 * (6 * 2 + 1)


def test_smote_makes_a_classifier_name_the_small_classes(of_noise):
    _, confusions = of_noise
    named = confusions.query("classifier == 'naive Bayes' and features == 'unigrams'")
    small = named.query("predicted != 'a'").groupby("smote").posts.sum()

    assert small[True] > 2 * small[False]


def test_the_scores_follow_from_the_confusion_matrix(of_noise):
    chosen = "classifier == 'nearest neighbour' and features == 'unigrams' and smote"
    scores, cells = (table.query(chosen) for table in of_noise)
    matrix = cells.pivot(index="label", columns="predicted", values="posts").to_numpy()
    hits, actual, named = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    specificity = 1 - (named - hits) / (matrix.sum() - actual)

    assert actual.tolist() == [300, 50, 40]
    assert scores.iloc[0][
        ["precision", "recall", "f1", "geometric_mean"]
    ].tolist() == pytest.approx(
        [
            np.mean(hits / named),
            np.mean(hits / actual),
            np.mean(2 * hits / (actual + named)),
            np.sqrt(np.mean(hits / actual) * np.mean(specificity)),
        ]
    )


def test_features_are_chosen_on_the_training_posts():
    classes, folds = np.arange(90) % 3, np.arange(90) // 45
    counts = np.random.default_rng(0).poisson(1 + np.eye(3)[classes]).astype(float)
    only_when_tested = 50 * (folds == 0)
    problem = Problem(csr_matrix(np.column_stack([only_when_tested, counts])), 3, classes, folds)

    found = run_fold(problem, fold=0, trees=2, seed=0)["naive Bayes", False]

    chances = MultinomialNB().fit(counts[45:], classes[45:]).predict_proba(counts[:45])
    assert found.auc == pytest.approx(roc_auc_score(classes[:45], chances, multi_class="ovr"))


def test_posts_too_short_for_trigrams_score_as_chance():
    scores, _ = classified(random_posts(60, length=2), ["a", "b"] * 30)

    assert set(scores.query("features == 'trigrams'").auc) == {0.5}


@pytest.mark.parametrize("labels", [[], ["a"] * 40, ["a"] * 40 + ["b"] * 11])
def test_two_labels_are_needed(labels):
    with pytest.raises(TooLittleData, match="two labels with 12"):
        classified(random_posts(len(labels)), labels)
