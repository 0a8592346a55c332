import numpy as np
import pytest
from scipy import stats

from traitscope.analysis.compare.effects import effect, holm


def test_disjoint_sides_give_welchs_test_and_hedges_g():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, 14), rng.normal(1, 3, 14)
    found = effect(np.r_[a, [np.nan] * 14], np.r_[[np.nan] * 14, b], 0.9)
    welch = stats.ttest_ind(b, a, equal_var=False)
    assert found.p == pytest.approx(welch.pvalue)
    interval = tuple(welch.confidence_interval(0.9))
    assert (found.difference_low, found.difference_high) == pytest.approx(interval)
    cohens_d = stats.ttest_ind(b, a).statistic * np.sqrt(2 / 14)
    assert found.g == pytest.approx(cohens_d * (1 - 3 / 103))


def test_the_same_users_on_both_sides_give_the_paired_test():
    rng = np.random.default_rng(1)
    a = rng.normal(0, 5, 20)
    b = a + rng.normal(0.3, 1, 20)
    found, paired = effect(a, b), stats.ttest_rel(b, a)
    assert found.p == pytest.approx(paired.pvalue)
    interval = tuple(paired.confidence_interval())
    assert (found.difference_low, found.difference_high) == pytest.approx(interval)


@pytest.mark.parametrize(("only_a", "only_b", "both"), [(10, 40, 0), (15, 5, 15), (2, 1, 30)])
def test_intervals_cover_the_truth_however_the_sides_overlap(only_a, only_b, both):
    rng, users, hits = np.random.default_rng(2), only_a + only_b + both, []
    for _ in range(1000):
        own, on_a, on_b = rng.normal(size=(3, users))
        a, b = own + 0.5 * on_a, own + 0.5 * on_b + 0.6
        a[:only_b] = b[users - only_a :] = np.nan
        found = effect(a, b)
        hits.append(
            [
                found.difference_low < 0.6 < found.difference_high,
                found.g_low < 0.6 / np.sqrt(1.25) < found.g_high,
            ]
        )
    assert np.mean(hits, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)


def test_values_that_never_vary_show_no_difference():
    found = effect(np.zeros(12), np.zeros(12))
    assert (found.difference_low, found.difference_high, found.p) == (0, 0, 1)
    assert np.isnan(found.g)


def test_rounding_errors_are_no_finding():
    values = np.random.default_rng(3).random(500)
    assert effect(values, np.nextafter(values, 1)).p == 1


def test_holm_steps_down_and_keeps_the_order():
    assert holm(np.array([0.04, 0.01, 0.6, 0.03])) == pytest.approx([0.09, 0.04, 0.6, 0.09])
