"""All that an evaluation asks of a DEN model about users that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from traitscope.den import views
from traitscope.den.corpus import Corpus
from traitscope.den.graph import UserGraph
from traitscope.den.metrics import Predictions, correlation, figures
from traitscope.den.model import DenModel
from traitscope.den.sample import Sample
from traitscope.den.traits import Trait
from traitscope.limits_of_use import SMALLEST_GROUP

WORD_COUNTS = (25, 50, 100, 200, 400)


class HeldOut:
    """Collects the scores of one model, or of each fold's model. NaN stands for no score."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._rng = np.random.default_rng(0)
        users, traits = corpus.labels.shape
        self.traits: list[Trait] = []
        self._scores, self._thresholds, self._strict = np.full((3, users, traits), np.nan)
        self._samples = np.full((users, len(WORD_COUNTS), 2, traits), np.nan)
        self._halves_agree: list[np.ndarray] = []

    def add(self, model: DenModel, rows: np.ndarray, *, leakage: bool) -> None:
        self.traits = model.description.traits
        self._thresholds[rows] = [trait.threshold for trait in self.traits]
        for group, graphs in self._corpus.groups(rows):
            model.builder.embed(graphs)
            samples = [self._samples_of(graph) for graph in graphs]
            scores = model.view_scores(graphs, samples)
            scores[~np.array([sample.any(0) for sample in samples])] = np.nan
            self._scores[group] = scores[:, 0]
            self._samples[group] = scores[:, 1:].reshape(len(group), *self._samples.shape[1:])
            self._compare_halves(model, graphs)
            if leakage and model.description.den.masking != "strict":
                self._strict[group] = _strictly_masked_scores(model, graphs)

    def predictions(self, rows: np.ndarray) -> Predictions:
        return Predictions(self._scores[rows], self._thresholds[rows])

    def strictly_masked(self, rows: np.ndarray) -> Predictions:
        """For a model that does not mask strictly itself."""
        return Predictions(self._strict[rows], self._thresholds[rows])

    def by_words(self) -> dict[int, dict[str, Any]]:
        """For samples of each size: their figures, and how two of one user's samples correlate."""
        curve = {}
        for number, words in enumerate(WORD_COUNTS):
            rows = np.flatnonzero(np.isfinite(self._samples[:, number, 0, 0]))
            if len(rows) < SMALLEST_GROUP:
                continue
            first, second = self._samples[rows, number].swapaxes(0, 1)
            predictions = Predictions(first, self._thresholds[rows])
            pairs = zip(first.T, second.T, strict=True)
            reliability = np.mean([correlation(a, b, np.ones((1, len(rows)))) for a, b in pairs])
            curve[words] = {
                "users": len(rows),
                **figures(self.traits, self._corpus.labels[rows], predictions)["mean"],
                **({"reliability": float(reliability)} if np.isfinite(reliability) else {}),
            }
        return curve

    def interval_coverage(self) -> float | None:
        """How often two halves of a user's posts differ by no more than their intervals allow."""
        return float(np.vstack(self._halves_agree).mean()) if self._halves_agree else None

    def _samples_of(self, graph: UserGraph) -> np.ndarray:
        words = np.array([len(text.split()) for text in graph.texts])
        return views.whole_and_samples(words, WORD_COUNTS, self._rng)

    def _compare_halves(self, model: DenModel, graphs: Sequence[UserGraph]) -> None:
        if halves := views.split_in_two(graphs, self._rng):
            scores, low, high, _ = np.hsplit(model.score_graphs(halves), 4)
            allowed = np.hypot((high - low)[::2], (high - low)[1::2]) / 2
            self._halves_agree.append(np.abs(scores[::2] - scores[1::2]) <= allowed)


def _strictly_masked_scores(model: DenModel, graphs: Sequence[UserGraph]) -> np.ndarray:
    settings = model.description.den.model_copy(update={"masking": "strict", "min_words": 1})
    groups = replace(model.builder, settings=settings).build(
        [Sample(g.texts, 0, 0) for g in graphs]
    )
    nothing_left = [trait.mean for trait in model.description.traits]
    return np.array(
        [
            model.view_scores([graph], [views.whole(graph)])[0, 0] if graph else nothing_left
            for group in groups
            for _, graph in group
        ]
    )
