"""One row of labels for each user."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from traitscope.store.schema import USER_KEY


def labels_by_user(claims: DataFrame, names: list[str], posts: DataFrame) -> DataFrame:
    """A column for each label, for users with posts. Where a user's claims differ, it is null."""
    agreed = _ranges(claims).withColumn("value", F.expr("if(low = high, low, null)"))
    columns = [F.max(F.when(F.col("name") == name, F.col("value"))).alias(name) for name in names]
    return agreed.groupBy(*USER_KEY).agg(*columns).join(posts, USER_KEY, "left_semi")


def users_with_conflicts(claims: DataFrame) -> int:
    return _ranges(claims).where("low < high").select(*USER_KEY).distinct().count()


def _ranges(claims: DataFrame) -> DataFrame:
    bounds = F.min("value").alias("low"), F.max("value").alias("high")
    return claims.repartition(*USER_KEY).groupBy(*USER_KEY, "name").agg(*bounds)
