import random

import numpy as np
import pytest

from slda_support import documents_of
from traitscope.slda import cooccurrence


def test_delta_follows_equations_2_to_5_however_the_posts_are_split():
    rng = random.Random(0)
    posts = [rng.choices(range(11), k=rng.randint(0, 5)) for _ in range(80)]
    seeds, rho = [[0, 1], [2, 11], [3, 4, 0]], 0.8

    def df(*terms):
        return sum(all(term in post for term in terms) for post in posts)

    expected = np.zeros((12, 3))
    for term in range(11):
        u = [np.mean([df(term, s) / df(s) for s in of_topic if df(s)]) for of_topic in seeds]
        for topic in range(3):
            tau = max(u[topic] / sum(u) - 1 / 3, 0)
            expected[term, topic] = tau * rho / (1 - rho + tau * rho)

    is_seed = np.array([[term in of_topic for of_topic in seeds] for term in range(12)])
    parts = [documents_of(posts[:30]), documents_of(posts[30:])]
    frequencies = sum(cooccurrence.document_frequencies(part, 12) for part in parts)
    sums = sum(cooccurrence.with_seeds(part, is_seed, frequencies) for part in parts)
    assert cooccurrence.delta(sums, is_seed, frequencies, rho) == pytest.approx(expected, abs=1e-9)


def test_excess_credits_company_and_not_the_length_of_posts():
    rng = random.Random(0)
    seed, companion, long_winded = 0, 1, 2

    def noise(length):
        return [seed if rng.random() < 0.03 else rng.randrange(3, 500) for _ in range(length)]

    posts = [noise(5) for _ in range(4000)]
    posts += [[seed, companion, *noise(3)] for _ in range(100)]
    posts += [[long_winded, *noise(40)] for _ in range(100)]
    documents = documents_of(posts)
    belief = np.eye(500, 1) * 0.95
    frequencies = cooccurrence.document_frequencies(documents, 500)

    excess = cooccurrence.excess(
        cooccurrence.observed_and_expected(documents, belief, frequencies), frequencies
    )
    assert excess[companion] > 0.7
    assert excess[long_winded] < 0.2
    assert np.median(excess) == 0
