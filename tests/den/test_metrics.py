import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from den.made_up import labelled_posts
from traitscope.analysis.validation.baselines import baseline_scores, count_terms, stratified_folds
from traitscope.analysis.validation.bootstrap import compare
from traitscope.den.metrics import Predictions, figures, mean_metrics
from traitscope.den.regression import fit_line
from traitscope.den.traits import Trait

CLASS = Trait(name="c", kind="class", mean=0.3, deviation=0.46)
SCORE = Trait(name="s", kind="score", mean=0, deviation=1)


def predictions(scores, threshold=0.5):
    return Predictions(scores, np.full(scores.shape, threshold))


@pytest.fixture
def users():
    rng = np.random.default_rng(0)
    scores = rng.random((400, 1)).round(1)
    return (rng.random((400, 1)) < scores**2).astype(float), scores


def test_a_resample_has_the_metrics_that_scikit_learn_gives_it(users):
    labels, scores = users
    drawn = np.random.default_rng(1).integers(400, size=400)
    weights = np.bincount(drawn, minlength=400)[None]
    ours = mean_metrics([CLASS], labels, predictions(scores, 0.7), weights)
    truth, score = labels[drawn, 0], scores[drawn, 0]
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(truth, score))
    assert ours["macro_f1"] == pytest.approx(metrics.f1_score(truth, score >= 0.7, average="macro"))
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(truth, score >= 0.5))
    ours = mean_metrics([SCORE], labels, predictions(scores), weights)
    assert ours["correlation"] == pytest.approx(np.corrcoef(truth, score)[0, 1])


def test_unknown_labels_and_undefined_metrics_are_left_out():
    labels = np.array([[1, np.nan], [1, np.nan], [np.nan, np.nan]])
    scores = np.array([[0.95, 0], [0.25, 0], [0.1, 0]])
    expected = {"macro_f1": 1 / 3, "accuracy": 0.5, "calibration_error": 0.4}
    table = figures([CLASS, SCORE], labels, predictions(scores))
    assert table == {"c": pytest.approx(expected), "s": {}, "mean": pytest.approx(expected)}


def test_intervals_are_paired(users):
    labels, scores = users
    models = {"ours": scores, "twin": scores, "chance": scores[::-1]}
    results = compare([CLASS], labels, {k: predictions(v) for k, v in models.items()}, 200)
    assert results["twin"]["ahead"]["auc"] == {"by": 0, "low": 0, "high": 0}
    lead = results["chance"]["ahead"]["auc"]
    assert 0.2 < lead["low"] < lead["by"] < lead["high"] < 0.5


def test_a_line_recovers_the_true_calibration():
    rng = np.random.default_rng(0)
    terms = np.column_stack([np.ones(20_000), rng.normal(size=20_000)])
    labels = (rng.random(20_000) < expit(terms @ [-1, 0.5])).astype(float)
    line = fit_line(CLASS, terms, labels, np.ones(20_000), np.array([0.0, 1]), np.full(2, 50))
    assert line == pytest.approx([-1, 0.5], abs=0.06)


def test_the_logistic_baseline_is_scikit_learns_fitted_to_the_training_rows_alone():
    users = labelled_posts(60).groupby("user_id").agg({"text": " ".join, "mbti_e": "first"})
    labels = users[["mbti_e"]].to_numpy(float)
    train, test = stratified_folds(np.arange(60), users["mbti_e"].to_numpy(), 3)[0]
    ours = baseline_scores("logistic", count_terms(users["text"]), [CLASS], labels, [(train, test)])
    tf_idf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    theirs = LogisticRegression(C=3, class_weight="balanced")
    theirs.fit(tf_idf.fit_transform(users["text"].iloc[train]), labels[train, 0])
    expected = theirs.predict_proba(tf_idf.transform(users["text"].iloc[test]))[:, 1]
    np.testing.assert_allclose(ours[test, 0], expected, atol=1e-3)
    assert np.isnan(ours[train]).all()
