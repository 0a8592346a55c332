"""What a corpus is about: the unseeded topics, their names, and the subject of each post."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from traitscope.performance import compiled
from traitscope.slda.documents import Documents
from traitscope.slda.inference import NO_LABEL, Matrix
from traitscope.slda.offensive import masked

_WORDS_IN_A_NAME, _CANDIDATES = 3, 15
# The share of a post's topical words that are taken to come from its subject.
_ON_SUBJECT = 0.4
# Keeps a word that was seen a few times from deciding a post's subject.
_DOUBT_IN_USES = 2
# By Bhattacharyya's coefficient. Distinct subjects of real corpora stay under 0.5.
_OVERLAP_OF_TWINS = 0.8


def top_terms(counts: Matrix, topic: int, fewest_uses: int, number: int) -> list[int]:
    """The terms that are both common in the topic and particular to it."""
    own = counts[:, topic]
    purity = own / np.maximum(counts.sum(axis=1), 1)
    return best(own * purity * (own >= fewest_uses), number)


def best(scores: NDArray[np.float64], number: int) -> list[int]:
    order = np.argsort(-scores, kind="stable")[:number]
    return [int(term) for term in order if scores[term] > 0]


def aligned(chains: NDArray[np.int64], first: int) -> NDArray[np.int64]:
    """Each chain's counts, with its topics from `first` on matched to those of the first chain.

    Only seeds give a topic the same place in every chain.
    """
    matched, reference = chains.copy(), np.sqrt(chains[0, :, first:])
    for chain in matched[1:]:
        _, order = linear_sum_assignment(reference.T @ np.sqrt(chain[:, first:]), maximize=True)
        chain[:, first:] = chain[:, first + order]
    return matched


def without_twins(chains: NDArray[np.int64], first: int) -> NDArray[np.int64]:
    """A narrow corpus has fewer subjects than topics. Those with the same words become one."""
    counts = chains.sum(axis=0)
    roots = np.sqrt(counts / np.maximum(counts.sum(axis=0), 1))
    merged, is_twin = chains.copy(), roots.T @ roots > _OVERLAP_OF_TWINS
    for topic in reversed(range(first, counts.shape[1])):
        if len(earlier := np.flatnonzero(is_twin[topic, first:topic])):
            merged[..., first + earlier[0]] += merged[..., topic]
            merged[..., topic] = 0
    return merged


def name_subjects(
    counts: Matrix, first: int, words: list[str], is_topical: NDArray[np.bool_], fewest_uses: int
) -> dict[str, int]:
    """Names for the topics from `first` on, each with its column. One without words gets none.

    `counts` must be zero for the words of few users.
    """
    names: dict[str, int] = {}
    counts = counts * is_topical[:, None]
    for topic in range(first, counts.shape[1]):
        chosen: list[str] = []
        for word in (words[term] for term in top_terms(counts, topic, fewest_uses, _CANDIDATES)):
            if masked(word) == word and not any(_is_akin(word, other) for other in chosen):
                chosen.append(word)
        longer = (", ".join(chosen[:n]) for n in range(_WORDS_IN_A_NAME, _CANDIDATES + 1))
        if name := next((name for name in longer if name not in names), ""):
            names[name] = topic
    return names


def _is_akin(word: str, other: str) -> bool:
    """As "vaccine" and "vaccinated" are, of which a name needs one."""
    return word[:5] == other[:5] or word.startswith(other) or other.startswith(word)


def mix_columns(n_subjects: int) -> list[str]:
    return [f"subject_{number:02}" for number in range(1, n_subjects + 1)]


@dataclass(frozen=True)
class SubjectFinder:
    """Takes a post's words to come from one subject and from the corpus at large, or the latter.

    With p the chance of a word, a post supports subject k against no subject by

        support_k = sum over its topical words w of log(1 - s + s p(w | k) / p(w))

    where s is `_ON_SUBJECT`. Its subject is the one that is likelier than all else together.
    This takes one pass over the words, where folding a post in takes twenty.
    """

    # Terms by subjects; zero for a term that no subject has.
    support: NDArray[np.float32]
    # Of each subject, where no subject has 1.
    prior_odds: NDArray[np.float64]

    @classmethod
    def of(cls, counts: Matrix, subjects: list[int]) -> SubjectFinder:
        own = counts[:, subjects]
        uses = counts.sum(axis=1, keepdims=True)
        is_telling = own.any(axis=1, keepdims=True)
        sizes = own.sum(axis=0) / (uses * is_telling).sum()
        lift = (own / sizes + _DOUBT_IN_USES) / (uses + _DOUBT_IN_USES)
        support = np.log(1 - _ON_SUBJECT + _ON_SUBJECT * lift) * is_telling
        return cls(np.ascontiguousarray(support, np.float32), sizes / sizes.sum())

    def find(self, posts: Documents) -> NDArray[np.int64]:
        """Each post's subject, by its place among the subjects, or `NO_LABEL`."""
        return _likeliest(posts.terms, posts.offsets, self.support, np.log(self.prior_odds))


@compiled
def _likeliest(
    terms: NDArray[np.int32],
    offsets: NDArray[np.int64],
    support: NDArray[np.float32],
    log_priors: NDArray[np.float64],
) -> NDArray[np.int64]:
    found, total = np.full(len(offsets) - 1, NO_LABEL), np.empty_like(log_priors)
    for post in range(len(found)):
        total[:] = log_priors
        for term in terms[offsets[post] : offsets[post + 1]]:
            for k in range(len(total)):
                total[k] += support[term, k]
        leading = total.argmax()
        if total[leading] > 0:
            odds = np.exp(-total[leading])
            for k in range(len(total)):
                odds += np.exp(total[k] - total[leading])
            if odds < 2:
                found[post] = leading
    return found
