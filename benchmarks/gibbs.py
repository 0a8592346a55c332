"""Gibbs sweeps on two cores, beside tomotopy with one worker and with two."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import tomotopy
from timing import REPEATS, side_by_side
from tweets import tweets

from traitscope.config import load_settings
from traitscope.slda import sampler, vocabulary
from traitscope.slda.design import Design, Designer
from traitscope.slda.documents import Documents
from traitscope.slda.inference import completion_log_likelihood
from traitscope.slda.priors import priors_and_start
from traitscope.slda.settings import SldaSettings
from traitscope.slda.shards import Shards, write_shard
from traitscope.storage import Location

POSTS, HELD_OUT, ROUNDS = 200_000, 10_000, 2


def paper_settings(topics: int) -> SldaSettings:
    """Flat priors, which tomotopy can take too."""
    changes = {"unseeded_topics": topics - 3, "chains": 1, "alpha": min(1, 3 / topics)}
    return load_settings("paper").slda.model_copy(update=changes)


def designed(texts: pa.Array, settings: SldaSettings) -> Design:
    designer = Designer(settings)
    words = vocabulary.with_terms(vocabulary.count_words(texts), designer.rules, settings.min_count)
    return designer.design(pa.Table.from_batches([words]))


def tomotopy_model(posts: Documents, design: Design, settings: SldaSettings) -> tomotopy.LDAModel:
    topics = len(design.seeds) + settings.unseeded_topics
    model = tomotopy.LDAModel(k=topics, alpha=settings.alpha, eta=settings.beta, seed=0)
    model.optim_interval = 0
    names = np.array(design.vocabulary.terms, object)[posts.terms].tolist()
    for start, end in zip(posts.offsets[:-1].tolist(), posts.offsets[1:].tolist(), strict=True):
        model.add_doc(names[start:end])
    for term in np.flatnonzero(design.is_seed.any(1)):
        prior = settings.beta + np.pad(design.is_seed[term], (0, settings.unseeded_topics))
        model.set_word_prior(design.vocabulary.terms[term], prior.tolist())
    model.train(0)
    return model


class Fit:
    """Two shards in two threads, synchronised as on Spark."""

    def __init__(self, halves: list[Documents], design: Design, settings: SldaSettings) -> None:
        with tempfile.TemporaryDirectory() as folder:
            place = Location.of(folder)
            digests = {n: write_shard(place, n, half) for n, half in enumerate(halves)}
            shards = Shards(place, digests, lambda task, n: reduce(np.add, map(task, range(n))))
            self.priors, start = priors_and_start(design, shards, settings)
        self.shards = [(h, sampler.draw_start(h, self.priors, start, (len(h),))) for h in halves]
        self.counts = sum(sampler.count(*shard, self.priors) for shard in self.shards)
        self.rounds = 0

    def run(self, rounds: int, sweeps: int) -> None:
        def sweep(number: int) -> np.ndarray:
            stream = (self.rounds, number)
            return sampler.sweep(*self.shards[number], self.counts, self.priors, sweeps, stream)

        with ThreadPoolExecutor(2) as cores:
            for _ in range(rounds):
                self.counts = self.counts + sum(cores.map(sweep, range(2)))
                self.rounds += 1


def _phi(model: tomotopy.LDAModel, design: Design) -> np.ndarray:
    phi = np.full((len(design.words), model.k), 1e-9)
    rows = [design.vocabulary.index[term] for term in model.used_vocabs]
    phi[rows] = np.transpose([model.get_topic_word_dist(k) for k in range(model.k)])
    return phi


def main() -> None:
    texts = pa.array(list(tweets(POSTS + HELD_OUT)))
    design = designed(texts[:POSTS], paper_settings(3))
    encode = design.vocabulary.encode
    posts, held_out = encode(texts[:POSTS]), encode(texts[POSTS:])
    held_out = held_out.keeping(design.counts[held_out.terms] > 0)
    for topics in (3, 20, 100):
        settings = paper_settings(topics)
        ours = Fit(
            [encode(texts[: POSTS // 2]), encode(texts[POSTS // 2 : POSTS])], design, settings
        )
        ours.run(1, 0)
        sweeps = ROUNDS * settings.sweeps_per_round
        theirs = {workers: tomotopy_model(posts, design, settings) for workers in (1, 2)}
        peers = {f"tomotopy, {n} workers": partial(m.train, sweeps, n) for n, m in theirs.items()}
        work = partial(ours.run, ROUNDS, settings.sweeps_per_round)
        taken = side_by_side(f"Sweeps, {topics} topics", work, peers)
        phis = [sampler.word_distributions(ours.counts, ours.priors)]
        phis += [_phi(model, design) for model in theirs.values()]
        fits = [np.divide(*completion_log_likelihood(held_out, p, ours.priors.alpha)) for p in phis]
        print(
            f"  {sweeps * len(posts.terms) / taken / 1e6:.0f} million tokens a second. Held-out "
            f"log-likelihood after {REPEATS * sweeps} sweeps, ours first: {np.round(fits, 3)}"
        )


if __name__ == "__main__":
    main()
