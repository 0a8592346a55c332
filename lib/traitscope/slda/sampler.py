"""The collapsed Gibbs sampler of the seeded model (Jagarlamudi, Daumé and Udupa, 2012).

Each topic mixes a regular word distribution with one over its seeds, by a coin with a Beta(1, 1)
prior. With r and s the counts of regular and seed tokens, a token of word w in post d draws its
topic k and its coin together:

    p(k, 0) ~ (n_dk + alpha_k) (r_k + 1) / (r_k + s_k + 2) (r_kw + beta_kw) / (r_k + B_k)
    p(k, 1) ~ (n_dk + alpha_k) (s_k + 1) / (r_k + s_k + 2) (s_kw + gamma) / (s_k + |S_k| gamma)

where B_k sums beta_kw over the words, and coin 1 (seed) is open only to the seeds S_k. A topic
without seeds has no coin.

Counts and priors are matrices with a column for each topic, a row for each term, and then a row
for each seed. A token's state is its topic k if it is regular, and K + k if it is a seed token.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from traitscope.performance import compiled
from traitscope.slda.documents import Documents
from traitscope.slda.sweeps import REGULAR_MASS, SEED_MASS, aligned, padded_width, sweeper

Counts = NDArray[np.int64]
States = NDArray[np.int16]

# Much lower ties a word to one topic by chance, and much higher is an even spread again.
_LEANING = 0.5


@dataclass(frozen=True)
class Priors:
    """`seed_row` gives each term its row among the seeds' rows of `words`, or -1."""

    alpha: NDArray[np.float64]
    words: NDArray[np.float64]
    seed_row: NDArray[np.int32]

    @property
    def n_terms(self) -> int:
        return len(self.seed_row)

    @cached_property
    def masses(self) -> NDArray[np.float64]:
        return self.totals(self.words)

    def totals(self, matrix: NDArray[np.number]) -> NDArray[np.float64]:
        """For each topic, the sum over the regular rows and the sum over the seeds' rows."""
        parts = matrix[: self.n_terms], matrix[self.n_terms :]
        return np.array([np.einsum("tk->k", part) for part in parts], dtype=np.float64)

    def by_term(self, matrix: NDArray[np.number]) -> NDArray[np.float64]:
        """The regular rows, with each seed's row added to its term's."""
        merged = matrix[: self.n_terms].astype(np.float64)
        is_seed = self.seed_row >= 0
        merged[is_seed] += matrix[self.seed_row[is_seed]].astype(np.float64)
        return merged


def with_leanings(
    weights: NDArray[np.float64], priors: Priors, stream: tuple[int, ...]
) -> NDArray[np.float64]:
    """The start's weights, with each term's share of topics that are all alike spread at random.

    Such topics have to be told apart by chance. Left to the sweeps, each shard would choose its own
    way, and their sum would cancel; here all shards lean the same way from the start.
    """
    is_alike = (priors.words == priors.words[:, -1:]).all(axis=0)
    is_alike &= (weights == weights[:, -1:]).all(axis=0)
    if is_alike.sum() < 2:
        return weights
    shares = np.random.default_rng(stream).dirichlet([_LEANING] * is_alike.sum(), len(weights))
    leaning = weights.copy()
    leaning[:, is_alike] *= is_alike.sum() * shares
    return leaning


def draw_start(
    documents: Documents, priors: Priors, weights: NDArray[np.float64], stream: tuple[int, ...]
) -> States:
    """Topics in proportion to each term's `weights`; a seed in its own topic is a seed token."""
    thresholds = np.cumsum(weights / weights.sum(axis=1, keepdims=True), axis=1)
    uniform = np.random.default_rng(stream).random(len(documents.terms))
    topics = np.zeros(len(uniform), np.int16)
    for threshold in thresholds.T[:-1]:
        topics += uniform >= threshold[documents.terms]
    rows = priors.seed_row[documents.terms]
    is_seed_token = (rows >= 0) & (priors.words[rows, topics] > 0)
    return (topics + len(priors.alpha) * is_seed_token).astype(np.int16)


def count(documents: Documents, states: States, priors: Priors) -> Counts:
    """The counts that the states add up to."""
    counts = np.zeros(priors.words.shape, np.int64)
    _add(counts, 1, documents.terms, states, priors.seed_row)
    return counts


def sweep(
    documents: Documents,
    states: States,
    counts: Counts,
    priors: Priors,
    sweeps: int,
    stream: tuple[int, ...],
) -> Counts:
    """Resample `states` in place, and return what that changes in the corpus's `counts`."""
    topics, before = len(priors.alpha), states.copy()
    width, masses = padded_width(topics), priors.masses
    # Past 2**24 a float32 misses single tokens until the next round, which it can well afford.
    uses = aligned((len(counts), width), np.float32)
    np.add(counts, priors.words, out=uses[:, :topics])
    uses[:, topics:] = 0
    constants = np.zeros((SEED_MASS + 1, width), np.float32)
    constants[:, :topics] = priors.alpha, masses[1] > 0, *priors.totals(counts), *masses
    # A mass that is not used must not be zero either, as it is divided by.
    constants[REGULAR_MASS:][constants[REGULAR_MASS:] == 0] = 1
    last_seeded = int(np.flatnonzero(masses[1]).max(initial=0))
    sweeper(width, padded_width(last_seeded + 1))(
        documents.terms.view(np.uint32),
        documents.offsets.view(np.uint64),
        states,
        uses,
        constants,
        priors.seed_row,
        topics,
        sweeps,
        np.random.SeedSequence(stream).generate_state(1, np.uint64)[0],
    )
    change = count(documents, states, priors)
    _add(change, -1, documents.terms, before, priors.seed_row)
    return change


def log_likelihood_of_topics(documents: Documents, states: States, priors: Priors) -> float:
    """log p(topics), which adds up over shards."""
    return _log_topics(documents.offsets, states, priors.alpha)


def log_likelihood_of_words(counts: Counts, priors: Priors) -> float:
    """log p(words, coins | topics), from the whole corpus's counts."""
    used = counts > 0
    cells = gammaln(counts[used] + priors.words[used]) - gammaln(priors.words[used])
    totals, masses = priors.totals(counts), priors.masses
    exists = masses > 0
    norms = gammaln(masses[exists]) - gammaln(totals[exists] + masses[exists])
    regular, seed = totals[:, exists[1]]
    coins = gammaln(regular + 1) + gammaln(seed + 1) - gammaln(regular + seed + 2)
    return float(cells.sum() + norms.sum() + coins.sum())


def word_distributions(counts: NDArray[np.number], priors: Priors) -> NDArray[np.float64]:
    """p(term | topic) at the posterior mean, with the coin summed out."""
    totals, masses = priors.totals(counts), priors.masses
    has_seeds = masses[1] > 0
    seed_share = np.where(has_seeds, (totals[1] + 1) / (totals.sum(axis=0) + 2), 0)
    scales = np.array([1 - seed_share, seed_share]) / np.where(masses > 0, totals + masses, 1)
    is_seed_row = np.arange(len(counts)) >= priors.n_terms
    return priors.by_term((counts + priors.words) * scales[is_seed_row.astype(int)])


@compiled
def _add(
    counts: Counts, each: int, terms: NDArray[np.int32], states: States, seed_row: NDArray[np.int32]
) -> None:
    topics = counts.shape[1]
    for i in range(len(terms)):
        if states[i] < topics:
            counts[terms[i], states[i]] += each
        else:
            counts[seed_row[terms[i]], states[i] - topics] += each


@compiled
def _log_topics(offsets: NDArray[np.int64], states: States, alpha: NDArray[np.float64]) -> float:
    topics, mass = len(alpha), alpha.sum()
    in_post = np.zeros(topics)
    total, chance = 0.0, 1.0
    for post in range(len(offsets) - 1):
        in_post[:] = 0
        for seen, state in enumerate(states[offsets[post] : offsets[post + 1]]):
            k = state - topics if state >= topics else state
            chance *= (in_post[k] + alpha[k]) / (seen + mass)
            in_post[k] += 1
            # A logarithm for every token would cost as much as a sweep.
            if chance < 1e-200:
                total, chance = total + np.log(chance), 1.0
    return total + np.log(chance)
