"""The aggregates that the report draws. Their size does not depend on the dump's."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

BINS = 40


def histograms(rows: DataFrame, columns: list[str]) -> dict[str, list[int]]:
    """For columns between 0 and 1, the number of rows in each of `BINS` equal bins."""
    values = rows.select(F.posexplode(F.array(*map(F.col, columns))).alias("column", "value"))
    bin_of_value = F.least(F.floor(F.col("value") * BINS), F.lit(BINS - 1)).alias("bin")
    counts = values.where(F.col("value").isNotNull()).groupBy("column", bin_of_value).count()
    result = {name: [0] * BINS for name in columns}
    for column, number, count in counts.collect():
        result[columns[column]][number] = count
    return result


def value_counts(rows: DataFrame, column: str) -> dict[str, int]:
    """How many rows have each value; null counts as `none`."""
    counts = rows.groupBy(F.coalesce(column, F.lit("none"))).count().collect()
    return dict(sorted((value, count) for value, count in counts))
