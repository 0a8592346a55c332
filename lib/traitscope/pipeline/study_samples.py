"""What the study takes from a dump: samples of a bounded size, chosen and ordered by a hash."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from traitscope.pipeline.distributed import scored_rows
from traitscope.pipeline.scoring import Scoring
from traitscope.scorers.topics.scorer import Topics
from traitscope.spark.tables import column
from traitscope.store.schema import POST_KEY, USER_KEY


def sample_posts(posts: DataFrame, most_words: int) -> pa.RecordBatch:
    """The English posts with the lowest hashes: as many as hold `most_words` on average."""
    english = posts.where("is_english")
    ((n_posts, n_words),) = english.agg(F.count("*"), F.sum("n_words")).collect()
    size = min(n_posts, most_words * n_posts // (n_words or 1))
    rows = _lowest_hashes(english, POST_KEY, size).select(*USER_KEY, "text").collect()
    schema = pa.schema(dict.fromkeys([*USER_KEY, "text"], pa.string()))
    return pa.RecordBatch.from_pylist([row.asDict() for row in rows], schema)


def scores_and_labels(
    posts: DataFrame, users: DataFrame, topics: Topics, labels: DataFrame, most_users: int
) -> pd.DataFrame:
    """For labelled users with an English post: their labels, shares and label rates."""
    rates = {
        f"label_rate.{topic}": F.avg(F.col(topics.label_column).eqNullSafe(topic).cast("double"))
        for topic in topics.model.topics
    }
    rated = (
        posts.where("is_english").groupBy(*USER_KEY).agg(*(r.alias(n) for n, r in rates.items()))
    )
    shares = {
        f"share.{topic}": name
        for topic, name in zip(topics.model.topics, topics.share_columns, strict=True)
    }
    users = users.select(*USER_KEY, *(column(name).alias(as_) for as_, name in shares.items()))
    joined = rated.join(users, USER_KEY).join(
        labels.dropna("all", subset=_values(labels)), USER_KEY
    )
    chosen = _lowest_hashes(joined, USER_KEY, most_users)
    return chosen.select(*map(column, [*shares, *rates, *_values(labels)])).toPandas()


def halved_posts(posts: DataFrame, min_words: int, most_users: int) -> DataFrame:
    """Users' distinct posts, dealt to a `half` in turn. A user's only post is cut in the middle."""
    # A post that its user repeats would make the halves agree by standing in both.
    distinct = posts.where("is_english").select(*USER_KEY, "n_words", "text").distinct()
    sizes = distinct.groupBy(*USER_KEY).agg(F.count("*").alias("n"), F.sum("n_words").alias("size"))
    users = _lowest_hashes(sizes.where(F.col("size") >= min_words), USER_KEY, most_users)
    words = F.split("text", r"\s+")
    middle = (F.size(words) / 2).cast("int")
    pieces = F.slice(words, 1, middle), F.slice(words, middle + 1, F.size(words))
    texts = F.when(F.col("n") > 1, F.array("text")).otherwise(
        F.array(*(F.array_join(piece, " ") for piece in pieces))
    )
    turn = F.row_number().over(Window.partitionBy(*USER_KEY).orderBy(F.xxhash64("text"), "text"))
    return (
        distinct.join(users, USER_KEY)
        .select(*USER_KEY, "n_words", F.explode(texts).alias("text"))
        .select(
            *USER_KEY, "n_words", (turn % 2).alias("half"), F.lit(True).alias("is_english"), "text"
        )
    )


def shares_of_halves(halved: DataFrame, topics: Topics) -> pd.DataFrame:
    weight = F.col("n_words") if topics.weighs_by_words else F.lit(1)
    means = [
        F.try_divide(F.sum(own * column(share)), F.sum(own)).alias(f"{name}.{topic}")
        for half, name in enumerate(("first", "second"))
        for own in [F.when(F.col("half") == half, weight)]
        for share, topic in zip(topics.share_columns, topics.model.topics, strict=True)
    ]
    users = scored_rows(Scoring([topics]), halved).groupBy(*USER_KEY).agg(*means)
    return users.orderBy(*USER_KEY).drop(*USER_KEY).toPandas()


def run_jobs(spark: SparkSession, value: Any, jobs: Sequence[Callable[[Any], Any]]) -> list[Any]:
    """A `JobRunner` with a task for each job."""
    context = spark.sparkContext
    shared = context.broadcast(value)
    try:
        return context.parallelize(jobs, len(jobs)).map(lambda job: job(shared.value)).collect()
    finally:
        shared.destroy()


def _lowest_hashes(rows: DataFrame, key: list[str], number: int) -> DataFrame:
    return rows.orderBy(F.xxhash64(*key), *key).limit(number)


def _values(labels: DataFrame) -> list[str]:
    return [name for name in labels.columns if name not in USER_KEY]
