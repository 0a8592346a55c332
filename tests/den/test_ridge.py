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


def test_it_is_ridge_regression_on_the_users_with_a_label(problem, one_choice):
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


def test_blocks_come_close_to_one_fit(problem, monkeypatch):
    _, profiles, targets = problem
    whole = fitted(profiles, targets)[0]
    monkeypatch.setattr(ridge, "BLOCK_USERS", 30)
    assert np.corrcoef(fitted(profiles, targets)[0][:, 0], whole[:, 0])[0, 1] > 0.95
