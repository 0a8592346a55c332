"""Settles between all that the dumps so far have said of each post.

A claim is one dump's version of a post, or its deletion. Claims are stored without their text, so
that a later dump can be judged as if all had been read together.
"""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from traitscope.schema import CLAIM_FIELDS, POST_KEY, USER_KEY
from traitscope.sources.records import ACCOUNT
from traitscope.spark.samples import is_readable, text_hash
from traitscope.spark.tables import FILE

CLAIMS = pa.schema(
    [
        *((name, pa.string()) for name in (*POST_KEY, "user_id")),
        *CLAIM_FIELDS,
        ("has_text", pa.bool_()),
        # Of a text that DEN could read.
        ("hash", pa.string()),
    ]
)
KEPT = "kept"
# Claims that can never count again, and are not stored.
_GONE = ["withdrawn", "deleted", "deleted_author", "repeated_deletion"]


def claims_of(arrivals: DataFrame) -> DataFrame:
    derived = {"has_text": F.col("text").isNotNull(), "hash": F.when(is_readable(), text_hash())}
    return arrivals.withColumns(derived).select(*CLAIMS.names)


def judge(
    stored: DataFrame, new: DataFrame, read_again: Collection[str], opted_out: Collection[str]
) -> DataFrame:
    """All claims with their `fate`: `KEPT`, or why not. New ones have no `FILE`.

    A dump that is read again withdraws its earlier posts, but what it deleted stays deleted.
    """
    is_deletion = F.col("length").isNull()
    marked = _marked(stored, "source", read_again)
    for column in ("user_name", "handle"):
        marked = _marked(marked, column, opted_out)
    is_listed = F.col("listed_source") | F.col("listed_user_name") | F.col("listed_handle")
    claims = marked.select(*CLAIMS.names, FILE, (is_listed & ~is_deletion).alias("is_withdrawn"))
    claims = claims.unionByName(
        new.withColumns({FILE: F.lit(None).cast("string"), "is_withdrawn": F.lit(False)})
    )
    closed = claims.where(is_deletion & (F.col("kind") == ACCOUNT)).select(
        *USER_KEY, F.lit(True).alias("is_closed")
    )
    copies = Window.partitionBy(*POST_KEY, "is_withdrawn").orderBy(
        F.desc("version"), is_deletion.desc(), F.desc("length"), "source", F.desc_nulls_last(FILE)
    )
    wins = F.row_number().over(copies) == 1
    fate = (
        F.when(F.col("is_withdrawn"), "withdrawn")
        .when(is_deletion, F.when(wins, "deletion").otherwise("repeated_deletion"))
        .when(F.first(is_deletion).over(copies), "deleted")
        .when(F.col("is_closed"), "deleted_author")
        .when(F.first("user_id").over(copies) != F.col("user_id"), "id_conflict")
        .when(~wins, "duplicate")
        .otherwise(F.when(F.col("has_text"), KEPT).otherwise("empty"))
    )
    judged = claims.join(closed.distinct(), USER_KEY, "left")
    return judged.select(*CLAIMS.names, FILE, fate.alias("fate"))


def is_gone() -> Column:
    return F.col("fate").isin(_GONE)


def is_new() -> Column:
    return F.col(FILE).isNull()


def _marked(claims: DataFrame, column: str, values: Collection[str]) -> DataFrame:
    mark = f"listed_{column}"
    if not values:
        return claims.withColumn(mark, F.lit(False))
    table = pd.DataFrame({column: sorted(values), mark: True})
    listed = F.broadcast(claims.sparkSession.createDataFrame(table))
    return claims.join(listed, column, "left").fillna({mark: False})
