"""The periods table: a row for each user and week, month, quarter or year in which they wrote."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import Window as Rows
from pyspark.sql import functions as F

from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.pipeline.scoring import PERIOD, UNDATED
from traitscope.spark.tables import column
from traitscope.spark.workspace import Workspace
from traitscope.store.manifest import Facts, Periods
from traitscope.store.schema import USER_KEY

_MANY_USERS = 100
_DAY = 86_400
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_FORMATS = {"month": "yyyy-MM", "quarter": "yyyy-'Q'Q", "year": "yyyy"}
# A decimal mean does not depend on the order of the rows.
_EXACT = "decimal(24, 10)"


def periods_table(rows: DataFrame, window: str, traits: list[str]) -> DataFrame:
    """From users' rows by period: with the calendar, and each trait's usual value and change."""
    own = [name for name in rows.columns if name not in (*USER_KEY, PERIOD)]
    sides = [side for name in traits for side in _usual_and_change(name)]
    return rows.select(*USER_KEY, *_calendar(window), *map(column, own), *sides)


def review_periods(space: Workspace, periods: DataFrame, window: str, traits: list[str]) -> Facts:
    undated = F.when(F.isnull("period_start"), F.col("n_posts"))
    (counts,) = periods.agg(
        F.count("*").alias("rows"),
        F.count_if(F.col("status") == "ok").alias("scored"),
        F.coalesce(F.sum(undated), F.lit(0)).alias("undated_posts"),
    ).collect()
    repeated, stable = stability(periods, traits)
    space.log_metrics({f"periods.{name}": number for name, number in counts.asDict().items()})
    note = f"{counts.scored:,} of the users' {counts.rows:,} {window}s have the status `ok`."
    if counts.undated_posts:
        note += f" {counts.undated_posts:,} posts have no date, and are in the period `undated`."
    if stable:
        shares = ", ".join(f"{name} {max(share, 0):.0%}" for name, share in stable.items())
        note += (
            f" Stable from {window} to {window} (the share of the variance that lies between "
            f"users, among the {repeated:,} users with at least two scored {window}s): "
            f"{shares}."
        )
        note += " So few users give only a rough idea." * (repeated < _MANY_USERS)
    space.note(note)
    found = Periods(window=window, stability=stable, stability_users=repeated, **counts.asDict())
    return Facts(periods=found)


def stability(periods: DataFrame, traits: list[str]) -> tuple[int, dict[str, float]]:
    """The share of each trait's variance over periods that lies between users: ICC(1).

    Before it comes the number of users with two scored periods or more; with few, it is empty.
    """
    if not traits:
        return 0, {}
    repeated = periods.where(column(f"{traits[0]}_change").isNotNull())
    repeated = repeated.withColumn("n", F.count("*").over(Rows.partitionBy(*USER_KEY)))
    squares = [
        F.struct(F.var_pop(column(f"{name}_usual")), F.var_pop(column(f"{name}_change")))
        for name in traits
    ]
    sizes = F.count_distinct(*USER_KEY), F.count("*"), F.avg("n")
    ((users, rows, weighted_size, *variances),) = repeated.agg(*sizes, *squares).collect()
    if users < SMALLEST_GROUP:
        return users, {}
    size, found = (rows - weighted_size) / (users - 1), {}
    for name, (of_usual, of_change) in zip(traits, variances, strict=True):
        between, within = of_usual / (users - 1), of_change / (rows - users)
        if between or within:
            found[name] = round((between - within) / (between + (size - 1) * within), 4)
    return users, found


def _calendar(window: str) -> list[Column]:
    start = F.date_from_unix_date(F.when(F.col(PERIOD) != UNDATED, F.col(PERIOD)))
    if window == "week":
        # An ISO week belongs to the year of its Thursday.
        parts = F.year(F.date_add(start, 3)), F.weekofyear(start)
        label = F.when(start.isNotNull(), F.format_string("%04d-W%02d", *parts))
        end = F.date_add(start, 7)
    else:
        label, end = F.date_format(start, _FORMATS[window]), F.add_months(start, _MONTHS[window])
    return [
        F.coalesce(label, F.lit("undated")).alias("period"),
        *(
            F.timestamp_seconds(F.unix_date(day).cast("long") * _DAY).alias(f"period_{name}")
            for name, day in {"start": start, "end": end}.items()
        ),
    ]


def _usual_and_change(trait: str) -> list[Column]:
    """Against the user's other periods: their score over all time rests on more text."""
    of_user = Rows.partitionBy(*USER_KEY)
    score = F.when(F.col(PERIOD) != UNDATED, column(trait))
    usual = F.avg(score.cast(_EXACT)).over(of_user).cast("double")
    change = F.when(F.count(score).over(of_user) > 1, score - usual)
    return [usual.alias(f"{trait}_usual"), change.alias(f"{trait}_change")]
