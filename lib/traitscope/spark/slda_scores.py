"""Scores posts with a fitted topic model, and users from their posts."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from traitscope.slda.documents import Documents
from traitscope.slda.model import SldaModel
from traitscope.slda.norms import Norm, estimate_norm
from traitscope.spark.den_udfs import ShippedEncoder
from traitscope.spark.slda_fit import encoded_batch
from traitscope.spark.slda_refine import in_task
from traitscope.spark.tables import files_of
from traitscope.spark.tasks import TableFile, spread
from traitscope.store.arrow_tables import write_parquet
from traitscope.store.location import Location

_UNITS = 1e7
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
        return (_with_scores(batch, here, names) for batch in batches)

    scored = posts.mapInArrow(score, schema)
    return encoder.hardware.stage_with_gpus(scored) if encoder else scored


def write_scored_posts(
    posts: DataFrame,
    model: SldaModel,
    folder: Location,
    *,
    keep_text: bool,
    encoder: ShippedEncoder | None,
    work: Location,
    shards: Location | None,
) -> None:
    """The same from file to file. `shards` is the folder of these posts' own, if they have any."""
    context, columns = posts.sparkSession.sparkContext, posts.columns
    shared = context.broadcast(model)
    names = scored_schema(posts, model, keep_text=keep_text).fieldNames()

    def score(file: TableFile) -> None:
        here = in_task(shared.value, encoder)
        for name, batch in file.batches(columns):
            encoded = encoded_batch(shards, name) if shards else None
            scored = _with_scores(batch, here, names, encoded)
            write_parquet(folder / f"{name}.parquet", pa.table(scored))

    tasks = spread(context, files_of(posts, work)).map(score)
    (encoder.hardware.ask_for_gpus(tasks) if encoder else tasks).count()
    shared.destroy()


def _with_scores(
    posts: pa.RecordBatch, model: SldaModel, names: list[str], encoded: Documents | None = None
) -> pa.RecordBatch:
    scores = model.score(posts["text"], posts["is_english"], encoded)
    kept = [posts[name] for name in names[: -scores.num_columns]]
    return pa.record_batch([*kept, *scores.columns], names)


def share_sums(shares: list[str]) -> list[Column]:
    """Aggregates that hold all that is needed of a user's posts, and merge in any order."""
    return [
        F.count(shares[0]).alias("n_scored"),
        *(_exact_sum(F.col(name)).alias(f"sum_{name}") for name in shares),
        *(_exact_sum(_squared(name)).alias(f"squares_{name}") for name in shares),
    ]


def _squared(column: str) -> Column:
    return F.col(column) * F.col(column)


def _exact_sum(value: Column) -> Column:
    """Summed as integers, so that the order of the rows cannot matter. It holds up to 9e11."""
    return F.sum((value * _UNITS + 0.5).cast("long")) / _UNITS


def estimate_norms(users: DataFrame, shares: list[str]) -> list[Norm]:
    """From each user's `share_sums`."""
    n = F.col("n_scored")
    of_shares = [
        _exact_sum(value)
        for name in shares
        for value in (F.col(f"sum_{name}"), F.col(f"squares_{name}"), _squared(f"sum_{name}") / n)
    ]
    (row,) = users.where(n > 0).agg(F.count(n), F.sum(n), F.sum(n * n), *of_shares).collect()
    n_users, n_posts, squared_posts = row[:3]
    sums = [value or 0.0 for value in row[3:]]
    return [
        estimate_norm(n_users, n_posts, squared_posts, *sums[start : start + 3])
        for start in range(0, len(sums), 3)
    ]


def user_shares(model: SldaModel) -> list[Column]:
    """From `share_sums`: each mean shrunk towards the corpus's, with its 95% interval."""
    n = F.when(F.col("n_scored") > 0, F.col("n_scored"))
    means, bounds = [], []
    for name, norm in zip(model.share_columns, model.norms, strict=True):
        total, squares = (F.col(f"{part}_{name}") for part in ("sum", "squares"))
        mean = (total + norm.weight * norm.mean) / (n + norm.weight)
        variance = (squares - total * total / n + norm.weight * norm.variance) / (
            n - 1 + norm.weight
        )
        margin = _Z_95 * F.sqrt(variance / (n + norm.weight))
        means.append(mean.alias(name))
        bounds.append(F.when(mean < margin, 0.0).otherwise(mean - margin).alias(f"{name}_low"))
        bounds.append(F.when(mean + margin > 1, 1.0).otherwise(mean + margin).alias(f"{name}_high"))
    return means + bounds
