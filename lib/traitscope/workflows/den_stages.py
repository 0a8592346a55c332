"""DEN's stages of `score`."""

from pathlib import Path

from pyspark.sql import DataFrame

from traitscope.den.description import DenDescription
from traitscope.encoder.settings import EncoderSettings
from traitscope.schema import USER_KEY
from traitscope.spark.den_udfs import ShippedEncoder, scores_column
from traitscope.spark.devices import executor_hardware
from traitscope.spark.samples import user_samples
from traitscope.spark.shipping import ship
from traitscope.tracking.registry import ResolvedModel
from traitscope.workflows.run import Run

# About a minute of a processor's time, so that a lost task costs little.
_POSTS_IN_A_TASK = 20_000


def score_den(run: Run, model: ResolvedModel, posts: DataFrame) -> DataFrame:
    """One row for each user: the user's key, `status`, and the model's score columns."""
    description = describe_for_scoring(run, model)
    with run.stage("den", "Scoring users with DEN"):
        encoder = ship_encoder(run, description.encoder_folder(model.folder), description.encoder)
        scores = scores_column(ship(run.spark, model.folder), model.version, description, encoder)
        cores = run.spark.sparkContext.defaultParallelism
        tasks = cores * (1 + run.counts.kept // (cores * _POSTS_IN_A_TASK))
        # A number of partitions stops Spark from merging them by size, which says little of cost.
        samples = user_samples(posts, description.den.max_posts).repartition(tasks, *USER_KEY)
        scored = samples.select(*USER_KEY, scores.alias("scores")).select(*USER_KEY, "scores.*")
        table = run.output.work / "den"
        scored.write.parquet(table.spark_path)
    return run.spark.read.schema(scored.schema).parquet(table.spark_glob)


def describe_for_scoring(run: Run, model: ResolvedModel) -> DenDescription:
    stored = DenDescription.load(model.folder)
    description, ignored = stored.for_scoring(run.settings.den, run.settings.encoder)
    if ignored:
        run.notes.append(f"A trained model keeps its own settings, not: {', '.join(ignored)}.")
    return description


def ship_encoder(run: Run, folder: Path, settings: EncoderSettings) -> ShippedEncoder:
    """Send the encoder to the executors, and fix the run's precision by what they have."""
    device, precision = executor_hardware(run.spark, settings.precision)
    run.facts["encoder"] = {"name": settings.name, "device": device, "precision": precision}
    if "den" in run.models:
        run.models["den"] |= {"device": device, "precision": precision}
    return ShippedEncoder(
        ship(run.spark, folder), settings.model_copy(update={"precision": precision})
    )
