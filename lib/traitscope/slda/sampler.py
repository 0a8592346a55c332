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

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from traitscope.slda.compiled import compiled
from traitscope.slda.documents import Documents

Counts = NDArray[np.int64]
States = NDArray[np.int16]


@dataclass(frozen=True)
class Priors:
    """`seed_row` gives each term its row among the seeds' rows of `words`, or -1."""

    alpha: NDArray[np.float64]
    words: NDArray[np.float64]
    seed_row: NDArray[np.int32]

    @property
    def n_terms(self) -> int:
        return len(self.seed_row)

    def totals(self, matrix: NDArray[np.number]) -> NDArray[np.float64]:
        """For each topic, the sum over the regular rows and the sum over the seeds' rows."""
        parts = matrix[: self.n_terms], matrix[self.n_terms :]
        return np.array([part.sum(axis=0) for part in parts], dtype=np.float64)

    def by_term(self, matrix: NDArray[np.number]) -> NDArray[np.float64]:
        """The regular rows, with each seed's row added to its term's."""
        merged = matrix[: self.n_terms].astype(np.float64)
        is_seed = self.seed_row >= 0
        merged[is_seed] += matrix[self.seed_row[is_seed]].astype(np.float64)
        return merged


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
    return _count(documents.terms, states, priors.seed_row, *priors.words.shape)


def sweep(
    documents: Documents,
    states: States,
    counts: Counts,
    priors: Priors,
    sweeps: int,
    stream: tuple[int, ...],
) -> Counts:
    """Resample `states` in place, and return what that changes in the corpus's `counts`."""
    before = count(documents, states, priors)
    own = before.astype(np.int32)
    # The shard's own counts stay integers: a float32 sum would stop moving on a large corpus.
    others = (counts - before + priors.words).astype(np.float32)
    _sweep(
        documents.terms,
        documents.offsets,
        states,
        own,
        others,
        priors.seed_row,
        priors.alpha.astype(np.float32),
        priors.totals(counts),
        priors.totals(priors.words),
        sweeps,
        np.random.SeedSequence(stream).generate_state(1, np.uint64)[0],
    )
    return own - before


def log_likelihood_of_topics(documents: Documents, states: States, priors: Priors) -> float:
    """log p(topics), which adds up over shards."""
    return _log_topics(documents.offsets, states, priors.alpha)


def log_likelihood_of_words(counts: Counts, priors: Priors) -> float:
    """log p(words, coins | topics), from the whole corpus's counts."""
    used = counts > 0
    cells = gammaln(counts[used] + priors.words[used]) - gammaln(priors.words[used])
    totals, masses = priors.totals(counts), priors.totals(priors.words)
    exists = masses > 0
    norms = gammaln(masses[exists]) - gammaln(totals[exists] + masses[exists])
    regular, seed = totals[:, exists[1]]
    coins = gammaln(regular + 1) + gammaln(seed + 1) - gammaln(regular + seed + 2)
    return float(cells.sum() + norms.sum() + coins.sum())


def word_distributions(counts: NDArray[np.number], priors: Priors) -> NDArray[np.float64]:
    """p(term | topic) at the posterior mean, with the coin summed out."""
    totals, masses = priors.totals(counts), priors.totals(priors.words)
    has_seeds = masses[1] > 0
    seed_share = np.where(has_seeds, (totals[1] + 1) / (totals.sum(axis=0) + 2), 0)
    scales = np.array([1 - seed_share, seed_share]) / np.where(masses > 0, totals + masses, 1)
    is_seed_row = np.arange(len(counts)) >= priors.n_terms
    return priors.by_term((counts + priors.words) * scales[is_seed_row.astype(int)])


@compiled
def _count(
    terms: NDArray[np.int32], states: States, seed_row: NDArray[np.int32], rows: int, topics: int
) -> Counts:
    counts = np.zeros((rows, topics), np.int64)
    for i in range(len(terms)):
        if states[i] < topics:
            counts[terms[i], states[i]] += 1
        else:
            counts[seed_row[terms[i]], states[i] - topics] += 1
    return counts


@compiled
def _regular_scale(regular: float, seed: float, regular_mass: float, seed_mass: float) -> float:
    if seed_mass == 0:
        return 1 / (regular + regular_mass)
    return (regular + 1) / ((regular + seed + 2) * (regular + regular_mass))


@compiled
def _sweep(
    terms: NDArray[np.int32],
    offsets: NDArray[np.int64],
    states: States,
    own: NDArray[np.int32],
    others: NDArray[np.float32],
    seed_row: NDArray[np.int32],
    alpha: NDArray[np.float32],
    totals: NDArray[np.float64],
    masses: NDArray[np.float64],
    sweeps: int,
    random: np.uint64,
) -> None:
    topics = len(alpha)
    in_post = np.zeros(topics, np.int32)
    cumulative = np.empty(2 * topics, np.float32)
    scale = np.empty(topics, np.float32)
    for k in range(topics):
        scale[k] = _regular_scale(totals[0, k], totals[1, k], masses[0, k], masses[1, k])

    def move(term: int, state: int, step: int) -> None:
        coin = 1 if state >= topics else 0
        k = state - coin * topics
        own[seed_row[term] if coin else term, k] += step
        in_post[k] += step
        totals[coin, k] += step
        scale[k] = _regular_scale(totals[0, k], totals[1, k], masses[0, k], masses[1, k])

    for _ in range(sweeps):
        for post in range(len(offsets) - 1):
            in_post[:] = 0
            for i in range(offsets[post], offsets[post + 1]):
                in_post[states[i] - topics if states[i] >= topics else states[i]] += 1
            for i in range(offsets[post], offsets[post + 1]):
                term = terms[i]
                move(term, states[i], -1)
                total = np.float32(0)
                for k in range(topics):
                    of_word = np.float32(own[term, k]) + others[term, k]
                    total += (np.float32(in_post[k]) + alpha[k]) * of_word * scale[k]
                    cumulative[k] = total
                options, row = topics, seed_row[term]
                if row >= 0:
                    options = 2 * topics
                    for k in range(topics):
                        if others[row, k] > 0:
                            seed = totals[1, k]
                            coin = (seed + 1) / (totals[0, k] + seed + 2)
                            of_seed = (own[row, k] + others[row, k]) / (seed + masses[1, k])
                            total += np.float32((in_post[k] + alpha[k]) * coin * of_seed)
                        cumulative[topics + k] = total
                # Knuth's 64-bit congruential generator, of which only the best 23 bits are used.
                random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                point = np.float32(np.int32(random >> np.uint64(41))) * np.float32(2.0**-23) * total
                state = 0
                for option in range(options - 1):
                    state += cumulative[option] <= point
                states[i] = state
                move(term, state, 1)


@compiled
def _log_topics(offsets: NDArray[np.int64], states: States, alpha: NDArray[np.float64]) -> float:
    topics, mass = len(alpha), alpha.sum()
    in_post = np.zeros(topics)
    total = 0.0
    for post in range(len(offsets) - 1):
        in_post[:] = 0
        for seen, state in enumerate(states[offsets[post] : offsets[post + 1]]):
            k = state % topics
            total += np.log((in_post[k] + alpha[k]) / (seen + mass))
            in_post[k] += 1
    return total
