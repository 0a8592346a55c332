"""Settles between all that the dumps so far have said of each post.

A claim is one dump's version of a post, or its deletion. Claims are stored without their text, so
that a later dump can be judged as if all had been read together.
"""

from collections import Counter
from collections.abc import Collection

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from traitscope.sources.duplicates import (
    COMPARED,
    DUPLICATE,
    ID_CONFLICT,
    PRECEDENCE,
    reasons_to_drop,
)
from traitscope.sources.records import ACCOUNT
from traitscope.spark.samples import is_readable, text_hash
from traitscope.spark.tables import FILE
from traitscope.store.schema import CLAIM_FIELDS, POST_KEY, USER_KEY, Counts

CLAIMS = pa.schema(
    [
        *((name, pa.string()) for name in (*POST_KEY, "user_id")),
        *CLAIM_FIELDS,
        ("has_text", pa.bool_()),
        # Of a text that DEN could read.
        ("hash", pa.string()),
        # As `sources/duplicates.py` has it. Null where it is not known.
        ("mark", pa.int64()),
    ]
)
KEPT = "kept"
# Claims that can never count again, like those of a closed account, and are not stored.
_GONE = ["withdrawn", "deleted", "repeated_deletion"]


def claims_of(arrivals: DataFrame) -> DataFrame:
    derived = {
        "has_text": F.col("text").isNotNull(),
        "hash": F.when(is_readable(), text_hash()),
        "mark": F.coalesce(F.unix_micros("created_at"), F.col("length").cast("long")),
    }
    return arrivals.withColumns(derived).select(*CLAIMS.names)


def judge(
    stored: DataFrame, new: DataFrame, read_again: Collection[str], opted_out: Collection[str]
) -> DataFrame:
    """All claims with their `fate`, `KEPT` or why not, and `is_gone`. New ones have no `FILE`.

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
        *map(F.desc, PRECEDENCE), "source", F.desc_nulls_last(FILE)
    )
    wins = F.row_number().over(copies) == 1
    fate = F.when(F.col("is_withdrawn"), "withdrawn").when(
        is_deletion, F.when(wins, "deletion").otherwise("repeated_deletion")
    )
    winner = {name: F.first(name).over(copies) for name in COMPARED}
    for reason, applies in reasons_to_drop({n: F.col(n) for n in COMPARED}, winner).items():
        fate = fate.when(applies, reason)
    is_closed = F.col("is_closed").isNotNull() & ~is_deletion
    fate = (
        fate.when(~wins, DUPLICATE)
        .when(is_closed, "deleted_author")
        .otherwise(F.when(F.col("has_text"), KEPT).otherwise("empty"))
    )
    judged = claims.join(closed.distinct(), USER_KEY, "left")
    judged = judged.withColumn("is_deletion", is_deletion).withColumn("fate", fate)
    is_gone = F.col("fate").isin(_GONE) | is_closed
    return judged.select(*CLAIMS.names, FILE, "fate", is_gone.alias("is_gone"))


def recount(claims: DataFrame, of_each_dump: Counts) -> tuple[Counts, int]:
    """The new dumps' counts after the judgement, and the id conflicts among all dumps so far."""
    posts = claims.where(F.col("length").isNotNull())
    groups = posts.groupBy("fate", is_new(), "has_text").count().collect()
    fates = Counter(of_each_dump.dropped)
    for fate, are_new, have_text, number in groups:
        if are_new:
            fates[fate] += number
            fates["empty"] -= 0 if have_text else number
    kept = fates.pop(KEPT, 0)
    conflicts = sum(number for fate, *_, number in groups if fate == ID_CONFLICT)
    return Counts(of_each_dump.read, kept, dict(sorted((+fates).items()))), conflicts


def is_new() -> Column:
    return F.col(FILE).isNull()


def _marked(claims: DataFrame, column: str, values: Collection[str]) -> DataFrame:
    mark = f"listed_{column}"
    if not values:
        return claims.withColumn(mark, F.lit(False))
    table = pd.DataFrame({column: sorted(values), mark: True})
    listed = F.broadcast(claims.sparkSession.createDataFrame(table))
    return claims.join(listed, column, "left").fillna({mark: False})
