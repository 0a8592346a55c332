"""DEN's stages of `score` and of the Python API."""

import logging
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame

from traitscope.den.description import DenDescription
from traitscope.den.domain import MEASURES
from traitscope.den.starter import STARTER_MODEL
from traitscope.encoder.files import suits_int8
from traitscope.report.drift_notes import drift_notes, is_out_of_domain
from traitscope.settings.encoder import EncoderSettings
from traitscope.spark.den_udfs import ShippedEncoder, scores_column
from traitscope.spark.devices import find_hardware
from traitscope.spark.drift import drift
from traitscope.spark.samples import SAMPLE
from traitscope.spark.shipping import ship
from traitscope.spark.tables import read_table, write_once
from traitscope.store.schema import USER_KEY
from traitscope.tracking.registry import ResolvedModel
from traitscope.workflows.workspace import Workspace

log = logging.getLogger(__name__)

# About a minute of a processor's time, so that a lost task costs little.
_POSTS_IN_A_TASK = 20_000


@dataclass(frozen=True)
class Den:
    folder: Path
    version: str
    # With what the user may set when scoring.
    description: DenDescription


def score_den(
    space: Workspace, model: Den, samples: DataFrame, posts: DataFrame, size: int
) -> DataFrame:
    """For each sampled user: their key, `status` and the scores.

    `posts` are the dump's, and `size` is at least the number of the sampled ones.
    """
    with space.stage("den", "Scoring users with DEN"):
        scored = write_scores(space, model, samples, size)
        record_drift(space, model, posts, scored)
    return scored.drop(*MEASURES)


def write_scores(
    space: Workspace, model: Den, samples: DataFrame, size: int, *depends_on: object
) -> DataFrame:
    """What `plan_scores` plans, computed once or taken from an earlier run."""
    scored, encoder = plan_scores(space, model, samples, size)
    settings = model.description.den, encoder.settings
    checkpoint = space.checkpoint("den", model.version, *settings, *depends_on)
    files = write_once(checkpoint, lambda: encoder.hardware.stage_with_gpus(scored))
    return read_table(space.spark, files, scored.schema)


def plan_scores(
    space: Workspace, model: Den, samples: DataFrame, size: int
) -> tuple[DataFrame, ShippedEncoder]:
    """Each sample's key, `status`, scores and `MEASURES`, and the encoder that they will need."""
    description = model.description
    encoder = ship_encoder(space, description.encoder_folder(model.folder), description.encoder)
    scores = scores_column(ship(space.spark, model.folder), model.version, description, encoder)
    cores = space.spark.sparkContext.defaultParallelism
    tasks = cores * (1 + size // (cores * _POSTS_IN_A_TASK))
    # A number of partitions stops Spark from merging them by size, which says little of cost.
    samples = samples.repartition(tasks, *USER_KEY)
    key = [name for name in samples.columns if name not in SAMPLE]
    if len(key) > len(USER_KEY):
        # The encoder reads a post once for a group of samples, so a user's must lie side by side.
        samples = samples.sortWithinPartitions(*USER_KEY)
    return samples.select(*key, scores.alias("scores")).select(*key, "scores.*"), encoder


def record_drift(space: Workspace, model: Den, posts: DataFrame, scored: DataFrame) -> None:
    space.facts["drift"] = found = drift(posts, scored, model.description)
    space.notes.extend(drift_notes(found))
    space.metrics["drift.out_of_domain"] = float(is_out_of_domain(found))
    for name, each in found.items():
        space.metrics |= {f"drift.{name}.{k}": each[k] for k in ("dump", "outside") if k in each}


def prepare_den(space: Workspace, reference: str | None) -> Den:
    """The model that a reference names, or the starter model. It can fail before Spark starts."""
    den = den_for_scoring(space, space.use_model("den", reference or str(STARTER_MODEL)))
    description = den.description
    space.models["den"] |= {
        "traits": description.trait_names,
        "min_words": description.den.min_words,
    }
    return den


def den_for_scoring(space: Workspace, model: ResolvedModel) -> Den:
    stored = DenDescription.load(model.folder)
    description, ignored = stored.for_scoring(space.settings.den, space.settings.encoder)
    if ignored:
        space.notes.append(f"A trained model keeps its own settings, not: {', '.join(ignored)}.")
    return Den(model.folder, model.version, description)


def ship_encoder(space: Workspace, folder: Path, settings: EncoderSettings) -> ShippedEncoder:
    """Send the encoder to the executors, and fix the run's precision by what they have."""
    context = space.spark.sparkContext
    hardware = find_hardware(
        context, settings.precision, space.settings.spark.gpus_per_task, suits_int8(folder)
    )
    used = {"device": hardware.device, "precision": hardware.precision}
    space.facts["encoder"] = {**used, "assigned_gpu": hardware.assigned}
    if "den" in space.models:
        space.models["den"] |= used
    if hardware.assigned and hardware.device == "cpu":
        unusable = (
            f"Spark assigned GPU {hardware.assigned}, but torch finds none, so the encoder runs on "
            "the CPU. Check the executors' driver, and that their torch is a CUDA build."
        )
        if unusable not in space.notes:
            log.warning(unusable)
            space.notes.append(unusable)
    settings = settings.model_copy(update={"precision": hardware.precision})
    return ShippedEncoder(ship(space.spark, folder), settings, hardware)
