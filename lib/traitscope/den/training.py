"""Trains a DEN model: features, the linear branch, the network, then calibration."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from traitscope.den import ridge, views
from traitscope.den.branch import LinearBranch, fit_linear_branch
from traitscope.den.calibration import calibrate
from traitscope.den.corpus import Corpus, Split, is_class
from traitscope.den.description import DenDescription
from traitscope.den.domain import Domain
from traitscope.den.epochs import Lesson, best_epoch, restore_best, run_epochs
from traitscope.den.features import Features, Profile
from traitscope.den.graph import UserGraph
from traitscope.den.metrics import Predictions, figures
from traitscope.den.model import DenModel
from traitscope.den.network import network_of
from traitscope.den.platforms import Platforms
from traitscope.den.traits import Trait
from traitscope.encoder.model import Encoder
from traitscope.errors import TraitscopeError
from traitscope.settings.den import DenSettings, EncoderSettings, TrainSettings
from traitscope.store.location import Location
from traitscope.text.dictionary import Dictionary


@dataclass(frozen=True)
class Recipe:
    """All that a training starts from, but the users. Fine-tuning changes `encoder` in place."""

    den: DenSettings
    train: TrainSettings
    encoder_settings: EncoderSettings
    encoder: Encoder
    dictionary: Dictionary
    word_vectors: np.ndarray


def train_model(
    recipe: Recipe,
    corpus: Corpus,
    split: Split,
    checkpoint: Location,
    descend: Callable[[DenModel, Lesson], None] = run_epochs,
) -> DenModel:
    """The test users are never read. `descend` is `run_epochs`, here or in other processes."""
    platforms = Platforms.of(corpus, split.train, recipe.train.reference)
    model = _untrained(recipe, corpus, split, platforms)
    targets, weights = _targets(model.description, corpus.labels, platforms)
    known_users = np.union1d(split.train, split.validation)

    offsets, fit_branch = np.zeros(targets.shape), None
    if recipe.den.linear_branch:
        fit_branch = _branch_fitter(model, corpus, platforms, targets, weights)
        model.linear, offsets = fit_branch(split.train, known_users)
    lesson = Lesson(corpus, split, targets, weights, offsets, checkpoint)
    descend(model, lesson)
    history = restore_best(model, lesson)
    of_reference = split.validation[platforms.is_reference[split.validation].any(1)]
    if not len(of_reference):
        raise TraitscopeError("No validation user is of the reference platform. Add users.")
    as_reference = replace(corpus, labels=np.where(platforms.is_reference, corpus.labels, np.nan))
    model.description.traits, accuracy = calibrate(model, as_reference, of_reference)
    if fit_branch:
        # The validation users have done their work, and are too many to waste.
        model.linear, _ = fit_branch(known_users, known_users)
    model.description.domain = Domain.of(_embedded(model, corpus, split.validation), accuracy)
    model.marks = np.union1d(corpus.marks[known_users], corpus.keys[known_users])
    model.description.record = {
        "users": {part: len(rows) for part, rows in split._asdict().items()},
        "platforms": dict(Counter(corpus.platforms[known_users].tolist()).most_common()),
        "history": history,
        "best_epoch": best_epoch(history),
    }
    return model


def held_out_figures(
    model: DenModel, corpus: Corpus, rows: np.ndarray
) -> dict[str, dict[str, float]]:
    traits = model.description.traits
    scores = np.zeros(corpus.labels.shape)
    for group, graphs in corpus.groups(rows):
        scores[group] = model.view_scores(graphs, list(map(views.whole, graphs)))[:, 0]
    return figures(traits, corpus.labels[rows], Predictions.by_thresholds(traits, scores[rows]))


def _embedded(model: DenModel, corpus: Corpus, rows: np.ndarray) -> Iterator[UserGraph]:
    for _, graphs in corpus.groups(rows):
        model.builder.embed(graphs)
        yield from graphs


def _untrained(recipe: Recipe, corpus: Corpus, split: Split, platforms: Platforms) -> DenModel:
    membership, tokens = recipe.dictionary.membership, []

    def noting_tokens() -> Iterator[UserGraph]:
        for row, graph in corpus.graphs(split.train):
            if platforms.is_reference[row].any():
                tokens.append(graph.lengths.sum())
            yield graph

    parts = 0 if recipe.train.fine_tune else recipe.encoder.parts
    features = Features.fit(noting_tokens(), recipe.dictionary, parts, recipe.den.word_pairs)
    traits = _traits(corpus, platforms, float(np.median(tokens)))
    torch.manual_seed(recipe.train.seed)
    network = network_of(
        recipe.den, recipe.word_vectors, membership, recipe.encoder.width, len(traits)
    )
    description = DenDescription(
        traits=traits, den=recipe.den, encoder=recipe.encoder_settings, train=recipe.train
    )
    network.to(recipe.encoder.device)
    no_marks = np.empty(0, np.int64)
    return DenModel(
        description, recipe.dictionary, recipe.encoder, features, network, None, no_marks
    )


def _traits(corpus: Corpus, platforms: Platforms, typical_tokens: float) -> list[Trait]:
    traits = []
    classes = is_class(corpus.traits, corpus.labels)
    of_reference = np.where(platforms.is_reference, corpus.labels, np.nan)[platforms.rows]
    for name, is_a_class, labels in zip(corpus.traits, classes, of_reference.T, strict=True):
        known = labels[np.isfinite(labels)]
        if len(set(known)) < 2:
            raise TraitscopeError(
                f"The training users all have the same {name}, or none. Add users, or choose "
                "other traits with --trait."
            )
        traits.append(
            Trait(
                name=name,
                kind="class" if is_a_class else "score",
                mean=known.mean(),
                deviation=known.std(),
                typical_tokens=typical_tokens,
            )
        )
    return traits


@np.errstate(divide="ignore", invalid="ignore")
def _targets(
    description: DenDescription, labels: np.ndarray, platforms: Platforms
) -> tuple[np.ndarray, np.ndarray]:
    """What is learnt, and its weight in the loss.

    Scores are standardised on each platform, and classes weighted to the same share on each.
    """
    traits, means = description.traits, platforms.means(labels)
    deviations = np.sqrt(platforms.means((labels - means) ** 2))
    is_a_class = np.array([trait.kind == "class" for trait in traits])
    shares = np.array([0.5 if description.train.balance_classes else t.mean for t in traits])
    of_classes = np.where(labels == 1, shares / means, (1 - shares) / (1 - means))
    # A platform whose users all have the same label teaches nothing.
    is_known = np.isfinite(labels) & (deviations > 1e-9)
    targets = np.where(is_a_class, labels, (labels - means) / deviations)
    weights = np.where(is_a_class, of_classes, 1)
    return np.where(is_known, targets, np.nan), np.where(is_known, weights, 0)


def _branch_fitter(
    model: DenModel, corpus: Corpus, platforms: Platforms, targets: np.ndarray, weights: np.ndarray
) -> Callable[[np.ndarray, np.ndarray], tuple[LinearBranch, np.ndarray]]:
    """`fit_linear_branch`, given the rows that it is fitted to and those that it predicts."""

    def profile(graph: UserGraph, shown: np.ndarray) -> Profile:
        found = model.features.profile([graph], model.dictionary, [shown])
        # Its tables have spare room, which a kept one must not hold on to.
        return found._replace(word_columns=found.word_columns.copy(), words=found.words.copy())

    # Each is needed four times. As many are kept as a block of the regression holds anyway.
    kept: dict[int, Profile] = {}

    def profiles(rows: np.ndarray) -> Iterator[tuple[int, Profile]]:
        is_kept = np.isin(rows, list(kept))
        yield from ((row, kept[row]) for row in rows[is_kept].tolist())
        for row, graph in () if is_kept.all() else corpus.graphs(rows[~is_kept]):
            found = profile(graph, views.whole(graph))
            if len(kept) < ridge.BLOCK_USERS:
                kept[row] = found
            yield row, found

    vocabulary = len(model.features.buckets)
    return partial(
        fit_linear_branch,
        model.description.traits,
        profiles,
        targets=targets,
        weights=weights,
        vocabulary=vocabulary,
        platforms=platforms,
        contrasts=platforms.contrasts(corpus, profile, vocabulary),
        device=model.encoder.device,
    )
