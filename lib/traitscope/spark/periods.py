"""The periods table: a row for each user and week, month, quarter or year in which they wrote."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import Window as Rows
from pyspark.sql import functions as F

from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.settings.analysis import Window
from traitscope.slda.model import SldaModel
from traitscope.spark.samples import user_samples
from traitscope.spark.tables import column
from traitscope.spark.users import user_sums, users_table
from traitscope.store.schema import USER_KEY

# Until the table is written a period is its first day, counted from 1970. These two are no days.
PERIOD_KEY = [*USER_KEY, "first_day"]
UNDATED, ALL_TIME = -(2**31), 2**31 - 1

_DAY = 86_400
# SQL for a post's day, counted from 1970 in UTC whatever the session's time zone.
UTC_DAY = f"int(floor(unix_seconds(created_at) / {_DAY}))"
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_FORMATS = {"month": "yyyy-MM", "quarter": "yyyy-'Q'Q", "year": "yyyy"}
# A decimal mean does not depend on the order of the rows.
_EXACT = "decimal(24, 10)"


def in_periods(posts: DataFrame, window: Window) -> DataFrame:
    """With `first_day`."""
    day = F.date_from_unix_date(F.expr(UTC_DAY))
    first_day = F.unix_date(F.trunc(day, window))
    return posts.withColumn("first_day", F.coalesce(first_day, F.lit(UNDATED)))


def samples_with_periods(posts: DataFrame, window: Window, max_posts: int) -> DataFrame:
    """A sample for each user and period, and one of `ALL_TIME` for each user."""
    of_users = user_samples(posts, max_posts).withColumn("first_day", F.lit(ALL_TIME))
    return user_samples(in_periods(posts, window), max_posts, key=PERIOD_KEY).unionByName(of_users)


def periods_table(
    posts: DataFrame,
    window: Window,
    topics: SldaModel | None,
    traits: DataFrame | None,
    trait_names: list[str],
    versions: dict[str, str],
) -> DataFrame:
    """As `users_table`, with the calendar and each trait's stable and changing sides."""
    sums = user_sums(in_periods(posts, window), topics, PERIOD_KEY)
    rows = users_table(sums, topics, traits, versions, PERIOD_KEY)
    own = rows.columns[len(PERIOD_KEY) :]
    sides = [side for name in trait_names for side in _usual_and_change(name)]
    return rows.select(*USER_KEY, *_calendar(window), *map(column, own), *sides)


def stability(periods: DataFrame, trait_names: list[str]) -> tuple[int, dict[str, float]]:
    """The share of each trait's variance over periods that lies between users: ICC(1).

    Before it comes the number of users with two scored periods or more; with few, it is empty.
    """
    if not trait_names:
        return 0, {}
    repeated = periods.where(column(f"{trait_names[0]}_change").isNotNull())
    repeated = repeated.withColumn("n", F.count("*").over(Rows.partitionBy(*USER_KEY)))
    squares = [
        F.struct(F.var_pop(column(f"{name}_usual")), F.var_pop(column(f"{name}_change")))
        for name in trait_names
    ]
    sizes = F.count_distinct(*USER_KEY), F.count("*"), F.avg("n")
    ((users, rows, weighted_size, *variances),) = repeated.agg(*sizes, *squares).collect()
    if users < SMALLEST_GROUP:
        return users, {}
    size, found = (rows - weighted_size) / (users - 1), {}
    for name, (of_usual, of_change) in zip(trait_names, variances, strict=True):
        between, within = of_usual / (users - 1), of_change / (rows - users)
        if between or within:
            found[name] = round((between - within) / (between + (size - 1) * within), 4)
    return users, found


def _calendar(window: Window) -> list[Column]:
    start = F.date_from_unix_date(F.when(F.col("first_day") != UNDATED, F.col("first_day")))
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
    score = F.when(F.col("first_day") != UNDATED, column(trait))
    usual = F.avg(score.cast(_EXACT)).over(of_user).cast("double")
    change = F.when(F.count(score).over(of_user) > 1, score - usual)
    return [usual.alias(f"{trait}_usual"), change.alias(f"{trait}_change")]
