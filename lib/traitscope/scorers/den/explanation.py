"""What moved a user's DEN scores, by scoring them again without each post, word and category."""

import logging
from dataclasses import replace
from itertools import compress, product
from math import comb

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from traitscope.analysis.explanation import (
    Explanation,
    PostEffect,
    strongest,
    strongest_words,
    without_tokens,
)
from traitscope.den.graph import UserGraph
from traitscope.den.model import DenModel
from traitscope.den.sample import Sample, sample_of
from traitscope.den.views import whole
from traitscope.errors import TraitscopeError
from traitscope.text.dictionary import split_tokens
from traitscope.text.matches import SplitTokens
from traitscope.text.words import count_words

log = logging.getLogger(__name__)

_PARTS = ("words", "category_rates", "mean_post", "network")
_VIEWS_AT_ONCE = 32
# Each try scores the whole user again. Of more than these, the most promising are tried.
_MOST_POSTS, _MOST_WORDS = 300, 500


def explain_traits(
    model: DenModel, posts: pd.DataFrame, traits: list[str], top: int
) -> list[Explanation]:
    """`posts` are the user's English ones, with `post_id`, `created_at` and `text`."""
    graph, origins = _graph_and_origins(model, posts)
    user, wanted = _User(model, graph), [model.traits.index(name) for name in traits]
    of_posts, parts, gate = user.post_effects(), user.parts(), user.gate()
    groups = user.words(), user.categories()
    log.info("Scoring the user without each of %d words and %d categories", *map(len, groups))
    counts = [{name: int(is_in.sum()) for name, is_in in each.items()} for each in groups]
    of_words, of_categories = (user.effects(list(each.values())) for each in groups)
    return [
        Explanation(
            model.traits[at],
            float(user.scores[at]),
            len(set(origins)),
            {name: float(values[at]) for name, values in parts.items()},
            [
                PostEffect.of(of_posts[row, at], posts.iloc[origins[row]], graph.texts[row])
                for row in strongest(of_posts[:, at], top)
            ],
            strongest_words(of_words[:, at], counts[0], top),
            strongest_words(of_categories[:, at], counts[1], top),
            gate,
        )
        for at in wanted
    ]


def _graph_and_origins(model: DenModel, posts: pd.DataFrame) -> tuple[UserGraph, list[int]]:
    """The graph that `score` built, and for each of its texts the row of the post it came from."""
    settings = model.description.den.model_copy(update={"min_words": 1})
    builder, texts = replace(model.builder, settings=settings), list(posts["text"])
    sample = sample_of(texts, settings.max_posts)
    samples = [Sample(own, 1, 0) for own in (sample.texts, *([text] for text in sample.texts))]
    graph, *alone = (graph for built in builder.build(samples, embed=False) for _, graph in built)
    if graph is None:
        raise TraitscopeError("The dump no longer holds the text that was scored.")
    builder.embed([graph])
    origins: dict[str, int] = {}
    for text, own in zip(sample.texts, alone, strict=True):
        row = texts.index(text) if text in texts else [t[: len(text)] for t in texts].index(text)
        origins = dict.fromkeys(own.texts if own else [], row) | origins
    return graph, [origins[text] for text in graph.texts]


class _User:
    def __init__(self, model: DenModel, graph: UserGraph) -> None:
        self._model, self._graph = model, graph
        self._tokens = SplitTokens.of(pa.array(graph.texts, pa.string()))
        self.scores = self._score(graph)
        self._promise = self._promise_of_words()

    def post_effects(self) -> np.ndarray:
        """Posts x traits. An only post has none, as nothing is left without it."""
        posts = len(self._graph.texts)
        if posts == 1:
            return np.zeros((1, len(self.scores)))
        ids, owners = self._tokens.ids, self._tokens.owners
        of_tokens = (self._promise / np.bincount(ids))[ids]
        tried = _largest(np.bincount(owners, of_tokens, posts), _MOST_POSTS)
        hidden = np.arange(posts)[:, None] == tried
        views = np.array_split(~hidden, -(-len(tried) // _VIEWS_AT_ONCE), axis=1)
        without = [self._model.view_scores([self._graph], [some])[0] for some in views]
        effects = np.zeros((posts, len(self.scores)))
        effects[tried] = self.scores - np.vstack(without)
        return effects

    def words(self) -> dict[str, np.ndarray]:
        """For each word or mark that is tried, which of the user's tokens it is."""
        words = self._tokens.words.to_pylist()
        return {words[n]: self._tokens.ids == n for n in _largest(self._promise, _MOST_WORDS)}

    def categories(self) -> dict[str, np.ndarray]:
        """The same for each category that the user has a term of."""
        dictionary = self._model.dictionary
        terms, _ = self._model.builder.matcher.terms_of(self._tokens)
        is_in = dictionary.membership[terms].T & (terms >= 0)
        return dict(compress(zip(dictionary.members, is_in, strict=True), is_in.any(1)))

    def effects(self, groups: list[np.ndarray]) -> np.ndarray:
        """Groups x traits. The posts that lose a token are encoded again, all together."""
        model, edits = self._model, list(map(self._edits, groups))
        texts = list(dict.fromkeys(text for edit in edits for text in edit.values()))
        edited = model.builder.graph_of(texts, model.encoder.tokenizer.ids(texts))
        model.builder.embed([edited])
        has_words = count_words(pa.array(texts, pa.string())).to_pylist()
        both, posts = UserGraph.together([self._graph, edited]), len(self._graph.texts)
        places = {text: posts + at for at, text in enumerate(texts) if has_words[at]}
        effects = np.zeros((len(groups), len(self.scores)))
        for row, edit in enumerate(edits):
            left = [places.get(edit[post]) if post in edit else post for post in range(posts)]
            if numbers := [number for number in left if number is not None]:
                effects[row] = self.scores - self._score(both.with_posts(np.array(numbers)))
        return effects

    def parts(self) -> dict[str, np.ndarray]:
        """The score with every part switched off, and each part's Shapley value."""
        model, graph = self._model, self._graph
        switches = np.array(list(product([0, 1], repeat=len(_PARTS))))
        words, rates, mean_post, network = switches.T[..., None]
        with torch.no_grad():
            outputs = network * model.network_outputs([graph], [whole(graph)])[0].double().numpy()
        if model.linear:
            profile = model.features.profile([graph], model.dictionary, [whole(graph)])
            dense = [rates * profile.dense[0], *(mean_post * part for part in profile.dense[1:])]
            outputs += model.linear(profile._replace(words=words * profile.words, dense=dense))
        scores = model.scores_of(outputs, np.full(len(outputs), graph.lengths.sum()))
        parts = {"start": scores[0]}
        for name, is_on in zip(_PARTS, switches.T == 1, strict=True):
            weights = [
                1 / (len(_PARTS) * comb(len(_PARTS) - 1, n)) for n in switches[~is_on].sum(1)
            ]
            if model.linear or name == "network":
                parts[name] = weights @ (scores[is_on] - scores[~is_on])
        return parts

    def gate(self) -> float:
        settings = self._model.description.den
        if not (settings.long_term and settings.short_term):
            return float(settings.long_term)
        if settings.gate != "learned":
            return settings.gate
        seen: list[torch.Tensor] = []
        with self._model.network.gate.register_forward_hook(lambda *call: seen.append(call[2])):
            self._score(self._graph)
        return float(seen[0].sigmoid())

    def _promise_of_words(self) -> np.ndarray:
        """How much each word weighs in the linear branch, or without one how often it is used."""
        model, uses = self._model, np.bincount(self._tokens.ids)
        if not model.linear:
            return uses.astype(float)
        hashes = np.zeros(len(uses), np.int64)
        hashes[self._tokens.ids] = self._graph.words.values
        is_known, columns = model.features.columns_of(hashes)
        weights = model.linear.ridge.weights_of(columns)[:, : len(model.traits)]
        promise = np.zeros(len(uses))
        promise[is_known] = np.abs(weights).max(1) * model.features.idf[columns]
        return promise * (1 + np.log(uses))

    def _score(self, graph: UserGraph) -> np.ndarray:
        return self._model.view_scores([graph], [whole(graph)])[0, 0]

    def _edits(self, is_removed: np.ndarray) -> dict[int, str]:
        """What is left of each post that has one of these tokens."""
        owners, texts = self._tokens.owners, self._graph.texts
        return {
            post: without_tokens(texts[post], (~is_removed[owners == post]).tolist(), split_tokens)
            for post in np.unique(owners[is_removed]).tolist()
        }


def _largest(values: np.ndarray, number: int) -> np.ndarray:
    """Their places, in order."""
    return np.sort(np.argsort(-values, kind="stable")[:number])
