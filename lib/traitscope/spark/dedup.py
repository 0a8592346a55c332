"""Settles which copy of a post counts, from the keys alone."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from traitscope.schema import POST_KEY

_CHUNK = ["source", "piece", "chunk"]


def verdicts(keys: DataFrame) -> DataFrame:
    """For each chunk, the rows that are dropped or renamed; see `staging.KEYS` and `Verdict`.

    The latest version of a post wins, then a deletion, the longer text, and the first in the input.
    Posts without an id that read the same are repeats within a file, and copies across files.
    """
    position = [*_CHUNK, "row"]
    in_file = Window.partitionBy(*POST_KEY, "source").orderBy(*position)
    repeat = F.when(F.col("id_is_made_up"), F.row_number().over(in_file) - 1).otherwise(0)
    best_first = Window.partitionBy(*POST_KEY, "repeat").orderBy(
        F.desc("version"), F.desc_nulls_first("length"), *position
    )
    reason = (
        F.when(F.row_number().over(best_first) == 1, None)
        .when(F.first("length").over(best_first).isNull(), "deleted")
        .when(F.first("user_id").over(best_first) != F.col("user_id"), "id_conflict")
        .otherwise("duplicate")
    )
    return (
        _contested(keys)
        .repartition(*POST_KEY)
        .withColumn("repeat", repeat)
        .withColumn("reason", reason)
        .where("length is not null and (reason is not null or repeat > 0)")
        .groupBy(*_CHUNK)
        .agg(F.collect_list(F.struct("row", "reason", "repeat")).alias("verdicts"))
    )


def _contested(keys: DataFrame) -> DataFrame:
    """Nearly every key occurs once, and counting hashes is far cheaper than sorting keys."""
    hashed = keys.withColumn("hash", F.xxhash64(*POST_KEY))
    repeated = hashed.groupBy("hash").count().where("count > 1").select("hash")
    return hashed.join(repeated, "hash", "left_semi")
