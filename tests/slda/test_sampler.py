"""The compiled sampler against the generative model, written out a second time."""

import itertools
import random
from collections import Counter
from math import exp, lgamma

import numpy as np
import pytest

from slda_support import documents_of
from traitscope.slda import sampler

# Term 0 seeds topic 0, term 1 seeds topics 0 and 1, and topic 2 has no seeds.
ALPHA = [0.7, 0.4, 1.1]
BETA = [[0.3, 0.1, 0.2], [0.1, 0.5, 0.2], [0.2, 0.2, 0.9], [0.6, 0.1, 0.1]]
GAMMA = 0.4
SEEDS = [{0, 1}, {1}, set()]
PRIORS = sampler.Priors(
    np.array(ALPHA),
    np.array([*BETA, [GAMMA, 0, 0], [GAMMA, GAMMA, 0]]),
    np.array([4, 5, -1, -1], np.int32),
)


def states_open_to(term):
    return [0, 1, 2] + [3 + k for k in range(3) if term in SEEDS[k]]


def log_dirichlet_multinomial(draws, prior):
    counts, mass = Counter(draws), sum(prior.values())
    cells = sum(lgamma(n + prior[value]) - lgamma(prior[value]) for value, n in counts.items())
    return cells + lgamma(mass) - lgamma(mass + len(draws))


def log_joint(posts, states):
    """log p(words, topics, coins), with every distribution integrated out."""
    tokens = [(d, term) for d, post in enumerate(posts) for term in post]
    rows = [(d, term, s % 3, s // 3) for (d, term), s in zip(tokens, states, strict=True)]
    total = sum(
        log_dirichlet_multinomial([k for d, _, k, _ in rows if d == post], dict(enumerate(ALPHA)))
        for post in range(len(posts))
    )
    for topic in range(3):
        drawn = [(term, coin) for _, term, k, coin in rows if k == topic]
        regular = {term: BETA[term][topic] for term in range(4)}
        total += log_dirichlet_multinomial([term for term, coin in drawn if not coin], regular)
        if SEEDS[topic]:
            of_seeds = dict.fromkeys(SEEDS[topic], GAMMA)
            total += log_dirichlet_multinomial([term for term, coin in drawn if coin], of_seeds)
            total += log_dirichlet_multinomial([coin for _, coin in drawn], {0: 1, 1: 1})
    return total


def slow_chain(posts, draws):
    """Gibbs sampling by evaluating the whole joint for every choice."""
    rng = random.Random(0)
    terms = [term for post in posts for term in post]
    states = [0] * len(terms)
    for _ in range(draws):
        for i, term in enumerate(terms):
            options = states_open_to(term)
            weights = [exp(log_joint(posts, [*states[:i], s, *states[i + 1 :]])) for s in options]
            states[i] = rng.choices(options, weights)[0]
        yield tuple(states)


def fast_chain(posts, draws):
    documents = documents_of(posts)
    states = sampler.draw_start(documents, PRIORS, np.ones((4, 3)), (0,))
    counts = sampler.count(documents, states, PRIORS)
    for draw in range(draws):
        counts += sampler.sweep(documents, states, counts, PRIORS, 3, (draw,))
        yield tuple(states.tolist())


def test_it_draws_from_the_exactly_enumerated_posterior():
    posts, draws = [[0, 2], [1, 2]], 40_000
    space = itertools.product(*(states_open_to(term) for post in posts for term in post))
    weights = {states: exp(log_joint(posts, states)) for states in space}
    total = sum(weights.values())
    seen = Counter(fast_chain(posts, draws))

    assert set(seen) <= set(weights)
    # Sampling noise alone gives about 0.02.
    assert sum(abs(seen[s] / draws - w / total) for s, w in weights.items()) / 2 < 0.03


def test_it_agrees_with_a_slow_sampler():
    posts = [[0, 0, 3, 3], [1, 2, 1], [2, 2, 0], [], [3]]

    def marginals(chain):
        return np.eye(6)[np.array(list(chain))].mean(axis=0)

    difference = marginals(fast_chain(posts, 6000)) - marginals(slow_chain(posts, 3000))
    assert np.abs(difference).max() < 0.07
    assert np.abs(difference).mean() < 0.012


def test_the_likelihood_is_the_joint():
    posts = [[0, 0, 3, 3], [1, 2, 1], [2, 2, 0]]
    documents = documents_of(posts)
    for drawn in fast_chain(posts, 20):
        states = np.array(drawn, np.int16)
        counts = sampler.count(documents, states, PRIORS)
        ours = sampler.log_likelihood_of_topics(documents, states, PRIORS)
        ours += sampler.log_likelihood_of_words(counts, PRIORS)
        assert ours == pytest.approx(log_joint(posts, drawn))


def test_word_distributions_are_the_chance_of_one_more_token():
    posts = [[0, 0, 3, 3], [1, 2, 1], [2, 2, 0]]
    *_, drawn = fast_chain(posts, 5)
    counts = sampler.count(documents_of(posts), np.array(drawn, np.int16), PRIORS)
    phi = sampler.word_distributions(counts, PRIORS)

    for term, k in itertools.product(range(4), range(3)):
        options = [state for state in states_open_to(term) if state % 3 == k]
        joint = sum(exp(log_joint([*posts, [term]], [*drawn, state])) for state in options)
        expected = joint / exp(log_joint(posts, drawn)) / (ALPHA[k] / sum(ALPHA))
        assert phi[term, k] == pytest.approx(expected)


def test_a_shard_samples_against_the_counts_of_a_billion_other_tokens():
    documents = documents_of([[2]] * 5000)
    states = np.zeros(5000, np.int16)
    counts = sampler.count(documents, states, PRIORS)
    counts[2, 1:] += [300_000_000, 100_000_000]
    counts[3] += [900_000_000, 100_000_000, 300_000_000]

    change = sampler.sweep(documents, states, counts, PRIORS, 2, (0,))

    weights = np.array([0, 0.75 * ALPHA[1], 0.25 * ALPHA[2]])
    assert np.bincount(states, minlength=3) / 5000 == pytest.approx(
        weights / weights.sum(), abs=0.03
    )
    assert change.sum() == 0


@pytest.mark.parametrize(("topics", "seeded"), [(21, 2), (100, 19)])
@pytest.mark.parametrize("term", [0, 1], ids=["a seed", "no seed"])
def test_many_topics_are_drawn_by_their_chances_and_the_padding_never(topics, seeded, term):
    rng, has_seeds, draws = np.random.default_rng(0), np.arange(topics) < seeded, 200_000
    words = np.vstack([rng.random((2, topics)), GAMMA * has_seeds])
    priors = sampler.Priors(0.2 + rng.random(topics), words, np.array([2, -1], np.int32))
    documents, states = documents_of([[term]] * draws), np.zeros(draws, np.int16)
    elsewhere = rng.integers(10**9, 10**10, (3, topics)) * (words > 0)
    counts = sampler.count(documents, states, priors) + elsewhere
    sampler.sweep(documents, states, counts, priors, 1, (0,))

    # With so many tokens elsewhere, priors vanish, and a coin's chance cancels its side's total.
    cells = np.array([elsewhere[term], elsewhere[2] * (term == 0)])
    chances = (priors.alpha * cells / elsewhere.sum(0)).ravel()
    expected, seen = draws * chances / chances.sum(), np.bincount(states, minlength=2 * topics)
    assert np.all(np.abs(seen - expected) <= 4.5 * np.sqrt(expected))


def test_leanings_move_weight_only_among_topics_that_are_alike():
    words = np.array([[0.1] * 4, [0.1] * 4, [GAMMA, 0, 0, 0]])
    priors = sampler.Priors(np.ones(4), words, np.array([2, -1], np.int32))
    weights = np.array([[0.7, 0.1, 0.1, 0.1], [0.25] * 4])
    leaning = sampler.with_leanings(weights, priors, (0,))
    assert leaning[:, 0].tolist() == [0.7, 0.25]
    assert leaning.sum(axis=1) == pytest.approx(1)
    assert len(np.unique(leaning[:, 1:])) == 6
    assert np.array_equal(sampler.with_leanings(np.ones((4, 3)), PRIORS, (0,)), np.ones((4, 3)))
