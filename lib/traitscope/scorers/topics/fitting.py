"""Fits a topic model on Spark: the posts are tokenised, encoded into shards, and swept."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from traitscope.scorers.base import Fitted
from traitscope.scorers.topics.scorer import Topics
from traitscope.scorers.topics.shards import DOCUMENTS, write_shards
from traitscope.scorers.topics.summary import fit_notes
from traitscope.scorers.topics.words import design_topics, tokenise_posts
from traitscope.slda.design import Designer
from traitscope.slda.fit import fit
from traitscope.slda.inference import Matrix
from traitscope.slda.model import SldaModel
from traitscope.slda.refiner import Refiner, moments, unit_vectors
from traitscope.slda.seeds import read_seeds
from traitscope.spark.devices import ShippedEncoder
from traitscope.spark.tables import Table
from traitscope.spark.workspace import Workspace
from traitscope.store.checkpoints import digest_of, once
from traitscope.store.location import Location
from traitscope.store.manifest import Facts
from traitscope.store.schema import POST_KEY

_POSTS_AT_ONCE = 2000


def fit_topics(designer: Designer, posts: Table, space: Workspace) -> Fitted:
    settings = designer.settings
    design = digest_of(posts.fingerprint, settings, read_seeds(space.settings.slda.seeds))
    model, encoded = _sample_once(designer, posts, space, space.checkpoint("fit", design))
    if settings.refine:
        with space.stage("refine", "Teaching the encoder's head"):
            encoder = space.settings.encoder.model_copy(update={"pooling": "mean"})
            model = _with_refiner(posts.rows, model, space.ship_encoder(encoder))
        design = digest_of(design, encoder)
    for note in fit_notes(model.fit, has_own_seeds=bool(settings.seeds)):
        space.note(note)
    space.log_history([{"slda.log_likelihood": value} for value in model.fit["log_likelihoods"]])
    figures = {name: model.fit[name] for name in ("tokens", "terms", "shards", "chain_agreement")}
    space.log_metrics(
        {f"slda.{name}": value for name, value in figures.items() if value is not None}
    )
    # The topics' words are in the model and in the report, which masks them.
    facts = Facts(fit={name: value for name, value in model.fit.items() if name != "topics"})
    return Fitted(Topics(model, design=design), facts, encoded)


def _sample_once(
    designer: Designer, posts: Table, space: Workspace, checkpoint: Location
) -> tuple[SldaModel, Location | None]:
    """The model and, unless an earlier run fitted it, the folder of the encoded posts."""
    saved, encoded = space.scratch / "sampled", space.work / "shards"
    fresh: list[SldaModel] = []

    def sample(folder: Location) -> None:
        with space.stage("clean", "Cleaning posts"):
            tokenised = tokenise_posts(posts, space.work / "words")
            design = design_topics(tokenised, designer)
            shards = write_shards(tokenised, design, designer.settings.shards, encoded)
            tokenised.tokens.delete()
        with space.stage("fit", "Fitting topics"):
            fresh.append(fit(design, shards, designer.settings, space.checkpoints))
        fresh[0].save(saved)
        Location.of(saved).copy_to(folder / "model")

    once(checkpoint, sample)
    if fresh:
        return fresh[0], encoded / DOCUMENTS
    (checkpoint / "model").copy_to(Location.of(saved))
    return SldaModel.load(saved), None


def _with_refiner(posts: DataFrame, model: SldaModel, encoder: ShippedEncoder) -> SldaModel:
    """Teach a head on a sample of the posts. Without an English post, none is added."""
    context = posts.sparkSession.sparkContext
    shared = context.broadcast(model)

    def partial_moments(posts: Iterable[Row]) -> Iterator[Matrix]:
        rows = iter(posts)
        settings, device = encoder.settings_in_task(), encoder.task_device()
        while texts := pa.array([row.text for row in islice(rows, _POSTS_AT_ONCE)], pa.string()):
            shares, _ = shared.value.shares_and_labels(texts)
            yield moments(unit_vectors(texts, settings, device), shares)

    sample = (
        posts.where("is_english")
        .orderBy(F.xxhash64(*POST_KEY))
        .limit(model.settings.refine_posts)
        .select("text")
        .repartition(context.defaultParallelism)
    )
    tasks = encoder.hardware.ask_for_gpus(sample.rdd.mapPartitions(partial_moments))
    total = tasks.fold(np.zeros(()), np.add)
    if not total.ndim:
        return model
    return replace(model, refiner=Refiner.from_moments(total, len(model.topics), encoder.settings))
