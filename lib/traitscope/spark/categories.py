"""The categories table: each user's words, and the percentage of them in each category."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from traitscope.errors import TraitscopeError
from traitscope.spark.tables import Batches
from traitscope.store.schema import USER_KEY
from traitscope.text.category_counts import CategoryCounter
from traitscope.text.dictionary import Dictionary

# Users' keys, and a row of counts for each.
Counted = tuple[pa.Table, np.ndarray]


def category_schema(dictionary: Dictionary) -> pa.Schema:
    leading = [*((name, pa.string()) for name in USER_KEY), ("word_count", pa.int64())]
    schema = pa.schema([*leading, *((name, pa.float64()) for name in dictionary.members)])
    name, times = Counter(map(str.lower, schema.names)).most_common(1)[0]
    if times > 1:
        raise TraitscopeError(
            f"Two columns of the category rates would be called {name}, if case is ignored. "
            "Rename that category in the dictionary."
        )
    return schema


def category_rates(posts: DataFrame, dictionary: Dictionary) -> DataFrame:
    """A row for each user. A task sees all of a user's posts, so Spark adds up no wide rows."""
    schema = category_schema(dictionary)
    shared = posts.sparkSession.sparkContext.broadcast(dictionary)

    def rates(batches: Batches) -> Batches:
        for keys, counts in _whole_users(batches, CategoryCounter(shared.value)):
            words, *of_categories = counts.T
            columns = [
                pa.array(100 * n / words.clip(min=1), mask=words == 0) for n in of_categories
            ]
            yield from pa.table([*keys.columns, words, *columns], schema=schema).to_batches()

    english = posts.select(*USER_KEY, F.when(F.col("is_english"), F.col("text")).alias("text"))
    by_user = english.repartition(*USER_KEY).sortWithinPartitions(*USER_KEY)
    return by_user.mapInArrow(rates, from_arrow_schema(schema))


def _whole_users(batches: Batches, counter: CategoryCounter) -> Iterator[Counted]:
    """Each batch's last user is held back, since their posts may go on in the next."""
    held: Counted | None = None
    for batch in filter(len, batches):
        changes = pc.or_(*(pc.not_equal(batch[name][1:], batch[name][:-1]) for name in USER_KEY))
        is_first = np.append(True, np.asarray(changes, bool))
        keys = pa.table(batch).select(USER_KEY).filter(is_first)
        counts = counter.count(batch["text"], is_first.cumsum() - 1)
        if held and held[0].equals(keys[:1]):
            counts[:1] += held[1]
        elif held:
            yield held
        yield keys[:-1], counts[:-1]
        held = keys[-1:], counts[-1:]
    if held:
        yield held
