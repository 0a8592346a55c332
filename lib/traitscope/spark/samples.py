"""Each user's capped sample of posts, by the rule of `den/sample.py`."""

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from traitscope.den.sample import LONGEST_TEXT
from traitscope.sources.corpora import KaggleMbti
from traitscope.store.schema import USER_KEY

SAMPLE = ["texts", "english_words", "other_words"]


def is_readable() -> Column:
    return F.col("is_english") & (F.col("n_words") > 0)


def text_hash() -> Column:
    return F.md5(F.substring("text", 1, LONGEST_TEXT))


def hashed_texts(posts: DataFrame, key: list[str] = USER_KEY) -> DataFrame:
    """The user's key, `hash` and `text` of each post that DEN could read."""
    text = F.substring("text", 1, LONGEST_TEXT).alias("text")
    return posts.where(is_readable()).select(*key, text_hash().alias("hash"), text)


def lowest_hashes(rows: DataFrame, number: int, key: list[str] = USER_KEY) -> DataFrame:
    """The rows with each user's lowest hashes. Spark applies it before the shuffle too."""
    rank = F.dense_rank().over(Window.partitionBy(*key).orderBy("hash"))
    return rows.withColumn("rank", rank).where(F.col("rank") <= number).drop("rank")


def user_samples(
    posts: DataFrame, max_posts: int, texts: DataFrame | None = None, key: list[str] = USER_KEY
) -> DataFrame:
    """A `Sample`'s columns for each user, or other `key`. `texts` are as `hashed_texts`."""
    words = F.col("n_words").cast("long")
    totals = posts.groupBy(*key).agg(
        F.sum(F.when(F.col("is_english"), words).otherwise(0)).alias("english_words"),
        F.sum(F.when(F.col("is_english"), 0).otherwise(words)).alias("other_words"),
    )
    sampled = (
        lowest_hashes(hashed_texts(posts, key) if texts is None else texts, max_posts, key)
        .groupBy(*key)
        .agg(F.array_sort(F.collect_set(F.struct("hash", "text")))["text"].alias("texts"))
    )
    no_texts = F.array().cast("array<string>")
    return totals.join(sampled, key, "left").select(
        *key, F.coalesce("texts", no_texts).alias("texts"), "english_words", "other_words"
    )


def user_key() -> Column:
    """A number that stands for a user in training, so that no name reaches the graph table."""
    return F.xxhash64(*USER_KEY)


def post_mark() -> Column:
    """The same for posts that differ only in case or spacing."""
    return F.xxhash64(F.lower(F.regexp_replace("text", r"\s+", "")))


def users_with_marks(posts: DataFrame, marks: np.ndarray) -> list[int]:
    """The keys of the users whose own key, or one of whose posts, is among these marks."""
    known = posts.sparkSession.createDataFrame(pd.DataFrame({"mark": marks}), "mark long")
    # A Kaggle user's id is a row number, which in another file is somebody else.
    own_key = F.when(F.col("platform") != KaggleMbti.own_platform, user_key())
    both = F.explode(F.array(post_mark(), own_key))
    marked = posts.select(user_key().alias("key"), both.alias("mark"))
    return [
        key for (key,) in marked.join(known, "mark", "left_semi").select("key").distinct().collect()
    ]


def without_shared_posts(posts: DataFrame) -> DataFrame:
    """A text that several users wrote stays with one of them, so that it cannot cross a split."""
    keeper = F.min(F.xxhash64("mark", *USER_KEY)).over(Window.partitionBy("mark"))
    marked = posts.withColumn("mark", post_mark()).withColumn("keeper", keeper)
    return marked.where(F.col("keeper") == F.xxhash64("mark", *USER_KEY)).select(*posts.columns)
