"""`--refine` on the executors, where its posts and their vectors stay."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from traitscope.slda.inference import Matrix
from traitscope.slda.model import SldaModel
from traitscope.slda.refiner import Refiner, moments, unit_vectors
from traitscope.spark.den_udfs import ShippedEncoder
from traitscope.store.schema import POST_KEY

_POSTS_AT_ONCE = 2000


def in_task(model: SldaModel, encoder: ShippedEncoder | None) -> SldaModel:
    """The model, with its head on this executor's copy of the encoder and this task's device."""
    if not (model.refiner and encoder):
        return model
    device = encoder.hardware.task_device()
    refiner = replace(model.refiner, encoder=encoder.settings_in_task(), device=device)
    return replace(model, refiner=refiner)


def with_refiner(posts: DataFrame, model: SldaModel, encoder: ShippedEncoder) -> SldaModel:
    """Teach a head on a sample of the posts. Without an English post, none is added."""
    spark = posts.sparkSession
    shared = spark.sparkContext.broadcast(model)

    def partial_moments(posts: Iterable[Row]) -> Iterator[Matrix]:
        rows = iter(posts)
        settings, device = encoder.settings_in_task(), encoder.hardware.task_device()
        while texts := pa.array([row.text for row in islice(rows, _POSTS_AT_ONCE)], pa.string()):
            shares, _ = shared.value.shares_and_labels(texts)
            yield moments(unit_vectors(texts, settings, device), shares)

    sample = (
        posts.where("is_english")
        .orderBy(F.xxhash64(*POST_KEY))
        .limit(model.settings.refine_posts)
        .select("text")
        .repartition(spark.sparkContext.defaultParallelism)
    )
    total = encoder.hardware.ask_for_gpus(sample.rdd.mapPartitions(partial_moments)).fold(
        np.zeros(()), np.add
    )
    if not total.ndim:
        return model
    return replace(model, refiner=Refiner.from_moments(total, len(model.topics), encoder.settings))
