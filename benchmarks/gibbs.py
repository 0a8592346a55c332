"""Gibbs sweeps on two cores beside tomotopy: tokens a second, and the time to its likelihood.

Both get the same tokens, alpha, beta and seed words, and neither tunes its priors. Both are judged
by one function, on held-out tweets. Drawing the start and judging are not timed.
"""

import argparse
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial, reduce
from statistics import median

import numpy as np
import pyarrow as pa
import tomotopy
from timing import REPEATS, report, seconds
from tweets import tweets

from traitscope.settings.loading import load_settings
from traitscope.settings.slda import SldaSettings
from traitscope.slda import sampler
from traitscope.slda.design import Design, Designer
from traitscope.slda.documents import Documents
from traitscope.slda.inference import completion_log_likelihood
from traitscope.slda.priors import priors_and_start
from traitscope.slda.shards import Shards, write_shard
from traitscope.slda.word_counts import words_of
from traitscope.store.location import Location

POSTS, HELD_OUT = 200_000, 10_000
PEER_SCHEMES = {
    "1 worker": {"workers": 1},
    "2 workers, partition": {"workers": 2, "parallel": tomotopy.ParallelScheme.PARTITION},
    "2 workers, copy and merge": {"workers": 2, "parallel": tomotopy.ParallelScheme.COPY_MERGE},
}
# How many times the peer's sweeps we may take to reach its likelihood.
PATIENCE = 6


def paper_settings(topics: int) -> SldaSettings:
    """Flat priors, which tomotopy can take too."""
    changes = {"unseeded_topics": topics - 3, "chains": 1, "alpha": min(1, 3 / topics)}
    return load_settings("paper").slda.model_copy(update=changes)


def designed(texts: pa.Array, settings: SldaSettings) -> Design:
    designer = Designer(settings)
    # Each distinct text counts as a user.
    posts = pa.record_batch({"platform": texts, "user_id": texts, "text": texts})
    return designer.design(words_of(posts, designer.rules, settings.min_count))


def tomotopy_model(posts: Documents, design: Design, settings: SldaSettings) -> tomotopy.LDAModel:
    topics = len(design.seeds) + settings.unseeded_topics
    model = tomotopy.LDAModel(k=topics, alpha=settings.alpha, eta=settings.beta, seed=settings.seed)
    model.optim_interval = 0
    names = np.array(design.vocabulary.terms, object)[posts.terms].tolist()
    for start, end in zip(posts.offsets[:-1].tolist(), posts.offsets[1:].tolist(), strict=True):
        model.add_doc(names[start:end])
    for term in np.flatnonzero(design.is_seed.any(1)):
        prior = settings.beta + np.pad(design.is_seed[term], (0, settings.unseeded_topics))
        model.set_word_prior(design.vocabulary.terms[term], prior.tolist())
    model.train(0, workers=1)
    return model


class Fit:
    """Two shards in two threads, synchronised as on Spark."""

    def __init__(self, halves: list[Documents], design: Design, settings: SldaSettings) -> None:
        design = replace(design, n_unseeded=settings.unseeded_topics)
        with tempfile.TemporaryDirectory() as folder:
            place = Location.of(folder)
            digests = {n: write_shard(place, n, half) for n, half in enumerate(halves)}
            shards = Shards(place, digests, lambda task, n: reduce(np.add, map(task, range(n))))
            self.priors, start = priors_and_start(design, shards, settings)
        start = sampler.with_leanings(start, self.priors, (settings.seed, 2))
        self.shards = [
            (half, sampler.draw_start(half, self.priors, start, (settings.seed, number)))
            for number, half in enumerate(halves)
        ]
        self.counts = sum(sampler.count(*shard, self.priors) for shard in self.shards)
        self.seed, self.sweeps = settings.seed, 0
        # Compiles, or loads from the cache.
        self.round(0)

    def round(self, sweeps: int) -> None:
        def sweep(number: int) -> np.ndarray:
            stream = (self.seed, number, self.sweeps + 1)
            return sampler.sweep(*self.shards[number], self.counts, self.priors, sweeps, stream)

        with ThreadPoolExecutor(2) as cores:
            self.counts = sum(cores.map(sweep, range(2)), self.counts)
        self.sweeps += sweeps


def _phi(model: tomotopy.LDAModel, design: Design) -> np.ndarray:
    phi = np.full((len(design.words), model.k), 1e-9)
    rows = [design.vocabulary.index[term] for term in model.used_vocabs]
    phi[rows] = np.transpose([model.get_topic_word_dist(k) for k in range(model.k)])
    return phi


class Race:
    def __init__(self) -> None:
        texts = pa.array(list(tweets(POSTS + HELD_OUT)))
        self.design = designed(texts[:POSTS], paper_settings(3))
        encode = self.design.vocabulary.encode
        self.posts, held_out = encode(texts[:POSTS]), encode(texts[POSTS:])
        self.halves = [encode(texts[: POSTS // 2]), encode(texts[POSTS // 2 : POSTS])]
        self.held_out = held_out.keeping(self.design.counts[held_out.terms] > 0)

    def likelihood(self, phi: np.ndarray, settings: SldaSettings) -> float:
        assert phi.shape[1] == len(self.design.seeds) + settings.unseeded_topics
        alpha = np.full(phi.shape[1], settings.alpha)
        return np.divide(*completion_log_likelihood(self.held_out, phi, alpha))

    def quickest_scheme(self, settings: SldaSettings) -> str:
        model = tomotopy_model(self.posts, self.design, settings)
        taken = {
            name: seconds(partial(model.train, 4, **how)) for name, how in PEER_SCHEMES.items()
        }
        return min(taken, key=taken.get)

    def peer(self, settings: SldaSettings, scheme: str, sweeps: int) -> tuple[float, float]:
        """Seconds, and the likelihood."""
        model = tomotopy_model(self.posts, self.design, settings)
        taken = seconds(partial(model.train, sweeps, **PEER_SCHEMES[scheme]))
        return taken, self.likelihood(_phi(model, self.design), settings)

    def ours(self, settings: SldaSettings, sweeps: int, goal: float) -> tuple[float, ...]:
        """Seconds and likelihood after `sweeps`; seconds and sweeps to the goal, or infinity."""
        fit, taken, level, reached = Fit(self.halves, self.design, settings), 0.0, None, None
        while not (level and reached) and fit.sweeps < PATIENCE * sweeps:
            taken += seconds(partial(fit.round, settings.sweeps_per_round))
            now = self.likelihood(sampler.word_distributions(fit.counts, fit.priors), settings)
            if not level and fit.sweeps >= sweeps:
                level = taken * sweeps / fit.sweeps, now
            if not reached and now >= goal:
                reached = taken, fit.sweeps
        return *level, *(reached or (np.inf, np.inf))

    def run(self, topics: int, sweeps: int, intervals: list[int]) -> None:
        base = paper_settings(topics)
        scheme, theirs, ours = self.quickest_scheme(base), [], {each: [] for each in intervals}
        for seed in range(REPEATS):
            theirs.append(self.peer(base.model_copy(update={"seed": seed}), scheme, sweeps))
            for interval, runs in ours.items():
                settings = base.model_copy(update={"seed": seed, "sweeps_per_round": interval})
                runs.append(self.ours(settings, sweeps, goal=theirs[-1][1]))
        peer, (peer_seconds, goals) = f"tomotopy, {scheme}", zip(*theirs, strict=True)
        for interval, runs in ours.items():
            taken, levels, to_goal, sweeps_to_goal = zip(*runs, strict=True)
            title = f"{topics} topics, {interval} sweeps a round"
            report(f"{title}, tokens a second", peer, taken, peer_seconds)
            report(f"{title}, time to its likelihood", peer, to_goal, peer_seconds)
            print(
                f"  {sweeps * len(self.posts.terms) / median(taken) / 1e6:.0f} million tokens a "
                f"second. After {sweeps} sweeps {np.round(levels, 3)} against its "
                f"{np.round(goals, 3)}, which we reach after {sweeps_to_goal}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--topics", type=int, nargs="+", default=[3, 20, 100])
    parser.add_argument("--sweeps", type=int, default=30, help="The peer's.")
    parser.add_argument(
        "--intervals", type=int, nargs="+", default=[paper_settings(3).sweeps_per_round, 1]
    )
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The training result may differ")
    race = Race()
    for number in options.topics:
        race.run(number, options.sweeps, options.intervals)
