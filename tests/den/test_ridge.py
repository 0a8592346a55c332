import numpy as np
import pytest
from sklearn.linear_model import Ridge

from traitscope.den import ridge
from traitscope.den.features import Profile

USERS, WORDS = 60, 30


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    words, rates = rng.normal(size=(USERS, WORDS)) / 5, rng.normal(size=(USERS, 4))
    targets = words[:, :2] * 3 + rates[:, :2] + rng.normal(size=(USERS, 2)) / 2
    targets[:10, 1] = np.nan
    profiles = [
        Profile(np.arange(WORDS), w[None], [r[None]]) for w, r in zip(words, rates, strict=True)
    ]
    return np.hstack([words, rates]), profiles, targets


def fitted(profiles, targets):
    branch, own_share = ridge.fit_ridge(enumerate(profiles), USERS, targets, WORDS)
    return np.vstack(list(map(branch, profiles))), own_share


@pytest.fixture
def one_choice(monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([2.0]))
    monkeypatch.setattr(ridge, "_MIXTURES", np.array([[1.0, 1, 1, 1]]))


@pytest.fixture
def no_stress(monkeypatch):
    monkeypatch.setattr(ridge, "_EMPHASIS", 0.0)


def test_it_is_ridge_regression_on_the_users_with_a_label(problem, one_choice, no_stress):
    inputs, profiles, targets = problem
    inputs = np.column_stack([inputs * 0.5**0.5, np.full(USERS, 10**0.5)])
    expected = Ridge(2, fit_intercept=False).fit(inputs[10:], targets[10:, 1]).predict(inputs)
    np.testing.assert_allclose(fitted(profiles, targets)[0][:, 1], expected, atol=1e-4)


@pytest.mark.parametrize("block", [USERS, 25])
def test_an_output_less_its_own_share_does_not_depend_on_the_users_label(
    problem, one_choice, monkeypatch, block
):
    monkeypatch.setattr(ridge, "BLOCK_USERS", block)
    _, profiles, targets = problem
    outputs, own_share = fitted(profiles, targets)
    targets[33] += 100
    moved, own_share_then = fitted(profiles, targets)
    assert (moved[33] - outputs[33] > 1).all()
    np.testing.assert_allclose((moved - own_share_then)[33], (outputs - own_share)[33], atol=1e-4)


def test_a_contrast_is_projected_out_of_the_features(problem, one_choice, no_stress):
    inputs, profiles, targets = problem
    away = np.random.default_rng(1).normal(size=inputs.shape[1])
    contrast = Profile(np.arange(WORDS), away[None, :WORDS], [away[None, WORDS:]])
    branch, _ = ridge.fit_ridge(enumerate(profiles), USERS, targets, WORDS, [contrast])
    inputs = inputs - np.outer(inputs @ away, away) / (away @ away)
    inputs = np.column_stack([inputs * 0.5**0.5, np.full(USERS, 10**0.5)])
    expected = Ridge(2, fit_intercept=False).fit(inputs, targets[:, 0]).predict(inputs)
    np.testing.assert_allclose(np.vstack(list(map(branch, profiles)))[:, 0], expected, atol=1e-4)


def test_a_contrast_moves_no_output_though_words_are_stressed(problem, one_choice):
    inputs, profiles, targets = problem
    away = np.random.default_rng(1).normal(size=inputs.shape[1])
    contrast = Profile(np.arange(WORDS), away[None, :WORDS], [away[None, WORDS:]])
    branch, _ = ridge.fit_ridge(enumerate(profiles), USERS, targets, WORDS, [contrast])
    np.testing.assert_allclose(branch(contrast)[0], branch.bias, atol=1e-4)


def test_blocks_come_close_to_one_fit(problem, monkeypatch):
    _, profiles, targets = problem
    whole = fitted(profiles, targets)[0]
    monkeypatch.setattr(ridge, "BLOCK_USERS", 30)
    assert np.corrcoef(fitted(profiles, targets)[0][:, 0], whole[:, 0])[0, 1] > 0.95


def test_stressing_the_telling_words_helps_where_few_of_many_matter(monkeypatch):
    rng = np.random.default_rng(0)
    words = rng.normal(size=(600, 400)) / 20
    targets = words[:, :5].sum(1, keepdims=True) * 9 + rng.normal(size=(600, 1))
    profiles = [Profile(np.arange(400), w[None], [np.zeros((1, 1))]) for w in words]

    def held_out_r():
        branch, _ = ridge.fit_ridge(enumerate(profiles[:300]), 300, targets, 400)
        return np.corrcoef(np.vstack(list(map(branch, profiles[300:]))).T, targets[300:].T)[0, 1]

    stressed = held_out_r()
    monkeypatch.setattr(ridge, "_EMPHASIS", 0.0)
    assert stressed > held_out_r() + 0.05
