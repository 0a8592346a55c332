"""What the figures compute, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import squareform
from sklearn.calibration import calibration_curve
from sklearn.manifold import TSNE, trustworthiness
from sklearn.manifold._t_sne import _joint_probabilities
from sklearn.metrics import confusion_matrix, pairwise_distances

from traitscope.analysis.validation.diagnostics import confusion, reliability
from traitscope.den.metrics import Predictions
from traitscope.den.traits import Trait
from traitscope.report.tsne import affinities, tsne

RNG = np.random.default_rng(0)
POINTS = np.sqrt(RNG.dirichlet([0.3] * 5, 120))
SCORES = RNG.random((230, 1))
LABELS = np.where(np.arange(230)[:, None] < 200, RNG.random((230, 1)) < SCORES, np.nan)
TRAITS = [Trait(name="t", kind="class", mean=0.5, deviation=0.5, threshold=0.3)]
PREDICTIONS = Predictions.by_thresholds(TRAITS, SCORES)


def test_tsne_has_scikit_learns_affinities_and_keeps_neighbours_as_well():
    expected = _joint_probabilities(pairwise_distances(POINTS, squared=True), 20, 0)
    np.testing.assert_allclose(affinities(POINTS, 20), squareform(expected), atol=1e-6)
    theirs = TSNE(method="exact", max_iter=500, random_state=0).fit_transform(POINTS)
    assert trustworthiness(POINTS, tsne(POINTS)) > trustworthiness(POINTS, theirs) - 0.01


def test_tsne_of_points_that_are_all_alike():
    assert np.isfinite(tsne(np.ones((12, 3)))).all()


def test_confusion_is_at_the_threshold_and_over_labelled_users():
    expected = confusion_matrix(LABELS[:200], SCORES[:200] >= 0.3)
    assert confusion(TRAITS, LABELS, PREDICTIONS) == {"t": expected.tolist()}


def test_calibration_has_wilsons_intervals():
    curve = reliability(TRAITS, LABELS, PREDICTIONS)["t"]
    labels, scores = calibration_curve(LABELS[:200], SCORES[:200], n_bins=10, strategy="quantile")
    for point, score, label in zip(curve, scores, labels, strict=True):
        interval = stats.binomtest(round(20 * label), 20).proportion_ci(method="wilson")
        assert point == pytest.approx((20, score, label, *interval), abs=1e-6)


def test_small_groups_are_left_out():
    rare = (np.arange(230)[:, None] < 9).astype(float)
    assert confusion(TRAITS, rare, PREDICTIONS) == {}
    few = np.where(np.arange(230)[:, None] < 9, LABELS, np.nan)
    assert reliability(TRAITS, few, PREDICTIONS) == {}
