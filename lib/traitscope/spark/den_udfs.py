"""DEN's work on the executors, as iterator pandas UDFs. Only they import torch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, DoubleType, StringType, StructField, StructType

from traitscope.den.description import DenDescription
from traitscope.den.domain import MEASURES
from traitscope.den.sample import Sample
from traitscope.settings.den import DenSettings
from traitscope.settings.encoder import EncoderSettings
from traitscope.spark.devices import Hardware
from traitscope.spark.samples import SAMPLE
from traitscope.spark.shipping import Shipped
from traitscope.text.dictionary import Dictionary

if TYPE_CHECKING:
    from traitscope.den.model import DenModel
    from traitscope.encoder.model import Encoder

_STATUS = StructField("status", StringType())


@dataclass(frozen=True)
class ShippedEncoder:
    files: Shipped
    settings: EncoderSettings
    hardware: Hardware

    def settings_in_task(self) -> EncoderSettings:
        return self.settings.model_copy(update={"name": str(self.files.folder())})


def scores_column(
    model: Shipped, version: str, description: DenDescription, encoder: ShippedEncoder
) -> Column:
    """From the columns of a `Sample`: a struct of `status`, the scores and `MEASURES`."""
    described = description.model_dump_json()

    def score(samples: list[Sample]) -> Iterator[pd.DataFrame]:
        device = encoder.hardware.task_device()
        return _model(model, version, described, encoder, device).score_samples(samples)

    names = [*description.columns, *MEASURES]
    return _for_each_user(score, [StructField(name, DoubleType()) for name in names])


def graph_column(
    settings: DenSettings, dictionary: Dictionary, encoder: ShippedEncoder, *, embed: bool
) -> Column:
    """From the same: a struct of `status` and the stored `graph`, which is empty unless `ok`."""

    def build(samples: list[Sample]) -> Iterator[pd.DataFrame]:
        from traitscope.den.builder import GraphBuilder

        builder = GraphBuilder(
            settings, dictionary, _encoder(encoder, encoder.hardware.task_device())
        )
        for built in builder.build(samples, embed=embed):
            rows = [(status, graph.to_bytes() if graph else b"") for status, graph in built]
            yield pd.DataFrame(rows, columns=["status", "graph"])

    return _for_each_user(build, [StructField("graph", BinaryType())])


def _for_each_user(
    work: Callable[[list[Sample]], Iterator[pd.DataFrame]], fields: list[StructField]
) -> Column:
    def udf(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            yield from work([Sample(*row) for row in batch.itertuples(index=False)])

    typed = F.pandas_udf(udf, StructType([_STATUS, *fields]))  # type: ignore[call-overload]
    # Or the optimiser may copy the call into each column that is taken from its result.
    return typed.asNondeterministic()(F.struct(*SAMPLE))


@lru_cache(maxsize=1)
def _encoder(shipped: ShippedEncoder, device: str) -> "Encoder":
    from traitscope.encoder.model import Encoder

    return Encoder(shipped.settings_in_task(), device)


@lru_cache(maxsize=1)
def _model(
    files: Shipped, version: str, described: str, encoder: ShippedEncoder, device: str
) -> "DenModel":
    """Loaded once for each worker. `version` tells apart models that have had the same folder."""
    from traitscope.den.model import DenModel

    description = DenDescription.model_validate_json(described)
    return DenModel.load(files.folder(), device, description, _encoder(encoder, device))
