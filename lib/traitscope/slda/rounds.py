"""The sharded fit: shards sweep against a copy of the counts, and their changes are summed.

Each (seed, chain, shard, round) has its own random stream, and each round's states are stored. So
the result depends on neither the executors nor a retried task, and a killed fit resumes to it.
"""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from traitscope.settings.slda import SldaSettings
from traitscope.slda import sampler
from traitscope.slda.documents import Documents
from traitscope.slda.sampler import Counts, Priors
from traitscope.slda.shards import Integers, Shards, read_arrays, write_arrays
from traitscope.store.location import Location

log = logging.getLogger(__name__)

# A shard's log-likelihood travels with its counts, as an integer of this resolution.
_NAT = 1024
# One round's likelihood is too noisy to judge by.
_WINDOW = 4


@dataclass(frozen=True)
class Progress:
    """The counts of each chain, and the log-likelihood per token after each round."""

    counts: Counts
    log_likelihoods: list[float]

    def is_flat(self, tolerance: float) -> bool:
        """Whether the last rounds have gained less than `tolerance` each, on average."""
        recent = self.log_likelihoods[-2 * _WINDOW :]
        if not tolerance or len(recent) < 2 * _WINDOW:
            return False
        return (sum(recent[_WINDOW:]) - sum(recent[:_WINDOW])) / _WINDOW**2 < tolerance


@dataclass(frozen=True)
class Sampling:
    """All that a shard's task needs, beside its documents and the current counts."""

    priors: Priors
    settings: SldaSettings
    checkpoints: Location

    def states_file(self, round_number: int, shard: int) -> Location:
        return self.round_folder(round_number) / f"{shard}.npz"

    def round_folder(self, round_number: int) -> Location:
        return self.checkpoints / f"round-{round_number}"

    def first_round(self, start: NDArray[np.float64], shard: int, posts: Documents) -> Integers:
        seed, states = self.settings.seed, []
        for chain in range(self.settings.chains):
            # Five numbers, since a shorter stream is padded with zeros and would be a shard's.
            weights = sampler.with_leanings(start, self.priors, (seed, chain, 0, 0, 1))
            states.append(sampler.draw_start(posts, self.priors, weights, (seed, chain, shard, 0)))
        write_arrays(self.states_file(0, shard), states=states)
        return np.array([sampler.count(posts, of_chain, self.priors) for of_chain in states])

    def next_round(self, number: int, counts: Counts, shard: int, posts: Documents) -> Integers:
        """The change in the counts, flattened, and then the shard's part of the likelihood."""
        states = read_arrays(self.states_file(number - 1, shard))["states"]
        changes, likelihood = np.empty_like(counts), 0.0
        for chain, of_chain in enumerate(states):
            stream = (self.settings.seed, chain, shard, number)
            changes[chain] = sampler.sweep(
                posts, of_chain, counts[chain], self.priors, self.settings.sweeps_per_round, stream
            )
            likelihood += sampler.log_likelihood_of_topics(posts, of_chain, self.priors)
        write_arrays(self.states_file(number, shard), states=states)
        return np.append(changes, round(likelihood * _NAT))


def sampling_of(
    shards: Shards, priors: Priors, settings: SldaSettings, checkpoints: Location
) -> Sampling:
    """Checkpoints go under a fingerprint, so that only the very same fit resumes from them."""
    identity = hashlib.sha256(f"{sorted(shards.digests.items())}{settings!r}".encode())
    identity.update(priors.words.tobytes())
    return Sampling(priors, settings, checkpoints / f"slda-{identity.hexdigest()[:16]}")


def rounds(shards: Shards, sampling: Sampling, start: NDArray[np.float64]) -> Iterator[Progress]:
    """The state at the start or at the last checkpoint, and then after each further round."""
    settings, checkpoint = sampling.settings, sampling.checkpoints / "progress.npz"
    if checkpoint.exists():
        stored = read_arrays(checkpoint)
        progress = Progress(stored["counts"], stored["log_likelihoods"].tolist())
        log.info("  resuming after round %d", len(progress.log_likelihoods))
    else:
        progress = Progress(shards.total(partial(sampling.first_round, start)), [])
    yield progress
    n_tokens = int(progress.counts.sum())
    for number in range(len(progress.log_likelihoods) + 1, settings.max_rounds + 1):
        if not n_tokens or progress.is_flat(settings.tolerance):
            return
        result = shards.total(partial(sampling.next_round, number, progress.counts))
        counts = progress.counts + result[:-1].reshape(progress.counts.shape)
        of_words = sum(sampler.log_likelihood_of_words(chain, sampling.priors) for chain in counts)
        likelihood = float(result[-1] / _NAT + of_words) / n_tokens
        progress = Progress(counts, [*progress.log_likelihoods, likelihood])
        write_arrays(checkpoint, counts=counts, log_likelihoods=progress.log_likelihoods)
        sampling.round_folder(number - 1).delete()
        log.info("  round %d: log-likelihood %.4f per token", number, likelihood)
        yield progress
