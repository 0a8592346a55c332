"""The users table: one row for each user, from the posts and the two models."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from traitscope.slda.model import SldaModel
from traitscope.spark.slda_scores import share_sums, user_shares
from traitscope.spark.tables import column
from traitscope.store.schema import USER_KEY


def user_sums(posts: DataFrame, topics: SldaModel | None, key: list[str] = USER_KEY) -> DataFrame:
    """All that the table needs of each user's posts, which hold the shares of `topics`."""
    sizes = [F.count("*").alias("n_posts"), F.sum("n_words").alias("n_words")]
    return posts.groupBy(*key).agg(*sizes, *(share_sums(topics.share_columns) if topics else []))


def users_table(
    users: DataFrame,
    topics: SldaModel | None,
    traits: DataFrame | None,
    versions: dict[str, str],
    key: list[str] = USER_KEY,
) -> DataFrame:
    """From `user_sums`, and from DEN's rows in `traits` if it ran."""
    if traits is None:
        users = users.withColumn(
            "status", F.when(F.col("n_scored") > 0, "ok").otherwise("not_english")
        )
    else:
        users = users.join(traits, key, "left")
    leading = [*key, "n_posts", "n_words", "status"]
    scores = [name for name in traits.columns if name not in leading] if traits is not None else []
    named = [F.lit(version).alias(f"{kind}_version") for kind, version in versions.items()]
    return users.select(
        *leading, *(user_shares(topics) if topics else []), *map(column, scores), *named
    )
