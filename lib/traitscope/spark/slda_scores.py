"""Scores posts with a fitted topic model, and users from their posts."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from traitscope.schema import USER_KEY
from traitscope.slda.model import SldaModel
from traitscope.slda.norms import Norm, estimate_norm
from traitscope.spark.den_udfs import ShippedEncoder
from traitscope.spark.slda_refine import in_task

# Decimal sums are exact, so they do not depend on the order of the rows.
_EXACT = "decimal(8, 7)"
_EXACT_LARGE = "decimal(28, 7)"
_Z_95 = 1.96


def scored_schema(posts: DataFrame, model: SldaModel, *, keep_text: bool) -> StructType:
    kept = [field for field in posts.schema if keep_text or field.name != "text"]
    return StructType([*kept, *from_arrow_schema(model.score_schema)])


def score_posts(
    posts: DataFrame, model: SldaModel, *, keep_text: bool, encoder: ShippedEncoder | None = None
) -> DataFrame:
    """The posts with their shares and label. A refined model needs its `encoder`."""
    shared = posts.sparkSession.sparkContext.broadcast(model)
    schema = scored_schema(posts, model, keep_text=keep_text)
    names = schema.fieldNames()

    def score(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        here = in_task(shared.value, encoder)
        for batch in batches:
            scores = here.score(batch["text"], batch["is_english"])
            columns = [batch[name] for name in names[: -scores.num_columns]]
            yield pa.record_batch([*columns, *scores.columns], names)

    scored = posts.mapInArrow(score, schema)
    return encoder.hardware.stage_with_gpus(scored) if encoder else scored


def share_sums(shares: list[str]) -> list[Column]:
    """Aggregates that hold all that is needed of a user's posts, and merge in any order."""
    return [
        F.count(shares[0]).alias("n_scored"),
        *(F.sum(F.col(name).cast(_EXACT)).alias(f"sum_{name}") for name in shares),
        *(F.sum((F.col(name) ** 2).cast(_EXACT)).alias(f"squares_{name}") for name in shares),
    ]


def estimate_norms(scored_posts: DataFrame, shares: list[str]) -> list[Norm]:
    n = F.col("n_scored")
    of_shares = [
        F.sum(value.cast(_EXACT_LARGE))
        for name in shares
        for value in (F.col(f"sum_{name}"), F.col(f"squares_{name}"), F.col(f"sum_{name}") ** 2 / n)
    ]
    users = scored_posts.groupBy(*USER_KEY).agg(*share_sums(shares)).where(n > 0)
    (row,) = users.agg(F.count(n), F.sum(n), F.sum(n * n), *of_shares).collect()
    n_users, n_posts, squared_posts = row[:3]
    sums = [float(value or 0) for value in row[3:]]
    return [
        estimate_norm(n_users, n_posts, squared_posts, *sums[start : start + 3])
        for start in range(0, len(sums), 3)
    ]


def user_shares(model: SldaModel) -> list[Column]:
    """From `share_sums`: each mean shrunk towards the corpus's, with its 95% interval."""
    n = F.nullif(F.col("n_scored"), F.lit(0))
    means, bounds = [], []
    for name, norm in zip(model.share_columns, model.norms, strict=True):
        total, squares = (F.col(f"{part}_{name}").cast("double") for part in ("sum", "squares"))
        mean = (total + norm.weight * norm.mean) / (n + norm.weight)
        variance = (squares - total**2 / n + norm.weight * norm.variance) / (n - 1 + norm.weight)
        margin = _Z_95 * F.sqrt(variance / (n + norm.weight))
        means.append(mean.alias(name))
        bounds.append(F.when(mean < margin, 0.0).otherwise(mean - margin).alias(f"{name}_low"))
        bounds.append(F.when(mean + margin > 1, 1.0).otherwise(mean + margin).alias(f"{name}_high"))
    return means + bounds
