"""The stages that `train`, cross-validation and `ablate` share."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from traitscope.checkpoints import digest_of
from traitscope.den.corpus import Corpus, Split
from traitscope.den.epochs import run_epochs
from traitscope.den.model import DenModel
from traitscope.den.training import Recipe, train_model
from traitscope.den.word_vectors import word_vectors
from traitscope.encoder.model import Encoder
from traitscope.errors import TraitscopeError
from traitscope.spark.den_training import run_epochs_distributed
from traitscope.text.dictionary import open_dictionary
from traitscope.text.liwc import read_liwc
from traitscope.workflows.labelled_users import FEWEST_USERS, LabelledUsers, build_corpus
from traitscope.workflows.workspace import Workspace


def driver_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def read_recipe(space: Workspace) -> Recipe:
    """Done before Spark starts, so that a wrong file or name fails at once."""
    den, train, settings = space.settings.den, space.settings.train, space.settings.encoder
    if not train.keep_encoder and Path(settings.name).expanduser().is_dir():
        raise TraitscopeError("With train.keep_encoder=false, encoder.name must be on the hub.")
    dictionary = (
        read_liwc(Path(den.dictionary).expanduser(), den.dictionary_encoding)
        if den.dictionary
        else open_dictionary()
    )
    encoder = Encoder(settings, driver_device())
    return Recipe(den, train, settings, encoder, dictionary, word_vectors(den, dictionary, encoder))


def training_corpus(space: Workspace, users: LabelledUsers, recipe: Recipe) -> Corpus:
    corpus = build_corpus(
        space,
        users,
        _choose_traits(space, users.labels),
        recipe.den,
        recipe.dictionary,
        recipe.encoder_settings,
        embed=not recipe.train.fine_tune,
    )
    if len(corpus.keys) < FEWEST_USERS:
        raise TraitscopeError(
            f"Training needs {FEWEST_USERS} labelled users with {recipe.den.min_words} English "
            f"words each (den.min_words), and {len(corpus.keys)} of {len(users.labels)} have them."
        )
    return corpus


def fit(space: Workspace, recipe: Recipe, corpus: Corpus, split: Split, doing: str) -> DenModel:
    """Train a model, from where a killed run with the same users and settings had got to."""
    if recipe.train.fine_tune:
        recipe = replace(recipe, encoder=Encoder(recipe.encoder_settings, driver_device()))
    arrays = [array.tobytes() for array in (corpus.labels, recipe.word_vectors, *split)]
    settings = recipe.den, recipe.train.model_dump(exclude={"about", "reader", "processes"})
    name = digest_of(corpus.files[0].parent.parent.name, corpus.traits, settings, arrays)
    descend = run_epochs
    if recipe.train.processes > 1:
        descend = partial(run_epochs_distributed, space.spark, space.work / name)
    with space.stage("train", doing):
        checkpoint = space.checkpoints / f"epochs-{name}.safetensors"
        return train_model(recipe, corpus, split, checkpoint, descend)


def _choose_traits(space: Workspace, labels: pd.DataFrame) -> list[str]:
    asked = list(dict.fromkeys(space.settings.train.traits))
    if unknown := [name for name in asked if name not in labels]:
        raise TraitscopeError(f"The input has no label {unknown[0]}. It has: {', '.join(labels)}.")
    usable = [
        name
        for name in asked or labels
        if labels[name].count() >= FEWEST_USERS and labels[name].nunique() > 1
    ]
    unusable = ", ".join(name for name in asked or labels if name not in usable)
    reason = f"fewer than {FEWEST_USERS} users have a label, or all have the same"
    if not usable or (asked and unusable):
        raise TraitscopeError(f"Cannot learn {unusable}: {reason}.")
    if unusable:
        space.notes.append(f"Not learnt, since {reason}: {unusable}.")
    return usable
