"""Trains a DEN model: features, the linear branch, the network, then calibration."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from traitscope.den import views
from traitscope.den.branch import fit_linear_branch
from traitscope.den.calibration import calibrate
from traitscope.den.corpus import Corpus, Split, is_class
from traitscope.den.description import DenDescription
from traitscope.den.domain import Domain
from traitscope.den.epochs import Lesson, best_epoch, restore_best, run_epochs
from traitscope.den.features import Features, Profile
from traitscope.den.graph import UserGraph
from traitscope.den.metrics import Predictions, figures
from traitscope.den.model import DenModel
from traitscope.den.network import Network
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
    model = _untrained(recipe, corpus, split)
    traits = model.description.traits
    targets = np.column_stack(
        [t.target(own) for t, own in zip(traits, corpus.labels.T, strict=True)]
    )
    weights = _loss_weights(traits, targets, recipe.train.balance_classes)
    known_users = np.union1d(split.train, split.validation)

    offsets = np.zeros(targets.shape)
    if recipe.den.linear_branch:
        offsets = _add_linear_branch(model, corpus, split.train, known_users, targets, weights)
    lesson = Lesson(corpus, split, targets, weights, offsets, checkpoint)
    descend(model, lesson)
    history = restore_best(model, lesson)
    model.description.traits = calibrate(model, corpus, split.validation)
    if recipe.den.linear_branch:
        # The validation users have done their work, and are too many to waste.
        _add_linear_branch(model, corpus, known_users, known_users, targets, weights)
    model.description.domain = Domain.of(_embedded(model, corpus, split.validation))
    model.marks = np.union1d(corpus.marks[known_users], corpus.keys[known_users])
    model.description.record = {
        "users": {part: len(rows) for part, rows in split._asdict().items()},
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


def _untrained(recipe: Recipe, corpus: Corpus, split: Split) -> DenModel:
    membership, tokens = recipe.dictionary.membership, []

    def noting_tokens() -> Iterator[UserGraph]:
        for _, graph in corpus.graphs(split.train):
            tokens.append(graph.lengths.sum())
            yield graph

    parts = 0 if recipe.train.fine_tune else recipe.encoder.parts
    features = Features.fit(noting_tokens(), membership, parts)
    traits = _traits(corpus, split.train, float(np.median(tokens)))
    torch.manual_seed(recipe.train.seed)
    network = Network(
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


def _traits(corpus: Corpus, rows: np.ndarray, typical_tokens: float) -> list[Trait]:
    traits = []
    classes = is_class(corpus.traits, corpus.labels)
    for name, is_a_class, labels in zip(corpus.traits, classes, corpus.labels[rows].T, strict=True):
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


def _loss_weights(traits: list[Trait], targets: np.ndarray, balance: bool) -> np.ndarray:
    weights = np.isfinite(targets).astype(float)
    for number, trait in enumerate(traits):
        if balance and trait.kind == "class":
            weights[:, number] /= 2 * np.where(targets[:, number] == 1, trait.mean, 1 - trait.mean)
    return weights


def _add_linear_branch(
    model: DenModel,
    corpus: Corpus,
    fitted: np.ndarray,
    predicted: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Returns what the branch says of the `predicted` users when their label is left out."""

    def profiles(rows: np.ndarray) -> Iterator[tuple[int, Profile]]:
        for row, graph in corpus.graphs(rows):
            view = views.whole(graph)
            yield row, model.features.profile(graph, model.dictionary.membership, view)

    traits, vocabulary = model.description.traits, len(model.features.buckets)
    model.linear, outputs = fit_linear_branch(
        traits, profiles, fitted, predicted, targets, weights, vocabulary
    )
    return outputs
