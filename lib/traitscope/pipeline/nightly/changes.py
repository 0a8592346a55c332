"""From the judged claims and the stored posts: what goes, what comes, and whom that touches."""

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from traitscope.pipeline.nightly.claims import KEPT, is_new
from traitscope.spark.tables import UTC_DAY, materialise
from traitscope.store.location import Location
from traitscope.store.schema import POST_KEY, USER_KEY
from traitscope.text.sampling import LONGEST_TEXT

SAMPLES = pa.schema((name, pa.string()) for name in (*USER_KEY, "hash", "text"))
# What every posts table has, whichever scorers ran.
PLACED_POSTS = pa.schema((name, pa.string()) for name in (*POST_KEY, "user_id", "source"))

_COPY = [*POST_KEY, "source"]
_TEXT = [*USER_KEY, "hash"]
# A stored sample is this many times what scorers read, so that deletions seldom empty it.
_RESERVE = 2


class Changes:
    """With `touches_all`, every user is scored again. Texts are sampled for each `window`."""

    def __init__(
        self, claims: DataFrame, posts: DataFrame, work: Location, window: str, *, touches_all: bool
    ) -> None:
        self._window = window
        self._kept = claims.where(F.col("fate") == KEPT)
        earlier = self._kept.where(~is_new())
        self.gone = materialise(posts.join(earlier, _COPY, "left_anti"), work / "gone")
        # A copy comes back when the dump whose copy had beaten it no longer holds the post.
        self._returning = materialise(earlier.join(posts, _COPY, "left_anti"), work / "returning")
        self._coming = self._kept.where(is_new()).unionByName(self._returning)
        touched = (posts if touches_all else self.gone).select(*USER_KEY)
        touched = touched.union(self._coming.select(*USER_KEY)).distinct()
        self.users = materialise(touched, work / "touched")

    def sources_to_read(self, stored: DataFrame, arrivals: DataFrame, sample_size: int) -> set[str]:
        """The earlier dumps with posts that are needed again, given the `stored` samples."""
        wanted = self._returning.select("source")
        if sample_size:
            held = _held_texts(stored, arrivals)
            lacking = self._lowest(self._readable, sample_size).join(held, _TEXT, "left_anti")
            wanted = wanted.union(lacking.select("source"))
        return {source for (source,) in wanted.distinct().collect()}

    def added(self, arrivals: DataFrame) -> DataFrame:
        return arrivals.where(F.col("text").isNotNull()).join(self._coming, _COPY, "left_semi")

    def samples(self, stored: DataFrame, arrivals: DataFrame, sample_size: int) -> DataFrame:
        """The touched users' texts to store: of posts that still count, with the lowest hashes."""
        held = _held_texts(stored, arrivals)
        live = self._readable.join(held, _TEXT, "left_semi")
        chosen = held.join(self._lowest(live, _RESERVE * sample_size), _TEXT, "left_semi")
        return chosen.dropDuplicates(_TEXT).select(SAMPLES.names)

    def staying(self, posts: DataFrame) -> DataFrame:
        """Those of the stored posts that stay, and whose authors are touched."""
        return posts.join(self.users, USER_KEY, "left_semi").join(self.gone, POST_KEY, "left_anti")

    def with_texts(self, posts: DataFrame, samples: DataFrame) -> DataFrame:
        """The posts, with a `text` where the samples have it."""
        texts = self._kept.select(*POST_KEY, "user_id", "hash").join(samples, _TEXT)
        return posts.join(texts.select(*POST_KEY, "text"), POST_KEY, "left")

    @property
    def _readable(self) -> DataFrame:
        own = self._kept.where(F.col("hash").isNotNull()).join(self.users, USER_KEY, "left_semi")
        # The mark of a post without a date is its length.
        created_at = F.when(F.col("mark") != F.col("length"), F.timestamp_micros("mark"))
        return own.select(*_TEXT, "source", created_at.alias("created_at"))

    def _lowest(self, rows: DataFrame, number: int) -> DataFrame:
        """Those with the lowest hashes of each user, or of each user's period."""
        day = F.date_from_unix_date(F.expr(UTC_DAY))
        period = [F.trunc(day, self._window)] if self._window else []
        rank = F.dense_rank().over(Window.partitionBy(*USER_KEY, *period).orderBy("hash"))
        return rows.withColumn("rank", rank).where(F.col("rank") <= number).drop("rank")


def _held_texts(samples: DataFrame, arrivals: DataFrame) -> DataFrame:
    text = F.substring("text", 1, LONGEST_TEXT).alias("text")
    arrived = arrivals.where(F.col("hash").isNotNull()).select(*_TEXT, text)
    return samples.select(SAMPLES.names).unionByName(arrived)
