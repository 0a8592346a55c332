"""The aggregates that the report draws, in three Spark jobs. Their size is not the dump's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.report.aggregates import (
    MOST_COMMUNITIES,
    MOST_PERIODS,
    MOST_SCORES,
    Aggregates,
    Mean,
    Period,
    Score,
    safe_bins,
    safe_groups,
)
from traitscope.spark.tables import UTC_DAY, quoted
from traitscope.store.schema import USER_KEY

# More would narrow intervals that are already too narrow to see, at the cost of a large shuffle.
_MOST_GROUPED_USERS = 100_000
_HASHES = 1_000_000
_DAYS_IN: dict[Period, float] = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
_POSTS_IN_A_PERIOD, _FEWEST_PERIODS = 100, 8
# Shown on each side of the days on which all but a few posts were written.
_SPARE_PERIODS = 10
_ALL, _PERIOD, _COMMUNITY = range(3)


class _Calendar(NamedTuple):
    """Days are counted from 1970."""

    period: Period
    first: int
    last: int


def aggregate_scores(
    posts: DataFrame,
    users: DataFrame,
    shares: Sequence[str] = (),
    traits: Sequence[str] = (),
    label: str | None = None,
    most_scores: int = MOST_SCORES,
) -> Aggregates:
    """`shares` are columns of both tables, `traits` of `users`, and `label` is one of `posts`.

    In a period or community a user counts once: with the mean share of the posts that they wrote
    there, and with the traits that they have overall.
    """
    shares, traits = shares[:most_scores], traits[:most_scores]
    days = _by_day(posts, shares, label)
    cells = _fine_histograms(users, [*shares, *traits])
    statuses = _totals([cell for cell in cells if cell.number == 0], "status")
    calendar = _calendar(days)
    sampled = min(_MOST_GROUPED_USERS / max(sum(statuses.values()), 1), 1)
    groups = []
    if sum(statuses.values()) >= SMALLEST_GROUP:
        groups = _by_group(posts, users, shares, traits, calendar, sampled)
    scores = list(_scores([*shares, *traits], cells, groups, traits))
    scored_posts = sum(day.scored for day in days) if shares else 0
    dated = np.array([day.day for day in days if day.day is not None], "datetime64[D]")
    with_shares = (cell.size for cell in cells if cell.number == 0 and cell.centre is not None)
    return Aggregates(
        statuses=statuses,
        labels=_totals(days, "label") if label else {},
        post_means={
            name: sum(day.totals[number] or 0 for day in days) / scored_posts
            for number, name in enumerate(shares)
            if any(score.column == name for score in scores)
        },
        shares=[score for score in scores if score.column in shares],
        traits=[score for score in scores if score.column in traits],
        period=calendar.period,
        sampled=sampled,
        users_with_shares=sum(with_shares) if shares else 0,
        dates=(str(dated.min()), str(dated.max())) if dated.size else None,
    )


def value_counts(rows: DataFrame, column: str) -> dict[str, int]:
    """How many rows have each value; null counts as `none`."""
    return _totals(rows.groupBy(column).agg(F.expr("count(*) AS size")).collect(), column)


def _totals(rows: list[Row], key: str) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for row in rows:
        totals[row[key] or "none"] += row.size
    return dict(sorted(totals.items()))


# Expressions are SQL here because each call of a Column's method is a round trip to the JVM, and
# on a small dump those would be most of the report's time.


def _array(template: str, columns: Sequence[str]) -> str:
    return f"array({', '.join(template.format(quoted(name)) for name in columns)})"


def _by_day(posts: DataFrame, shares: Sequence[str], label: str | None) -> list[Row]:
    keys = F.expr(f"{UTC_DAY} AS day"), F.expr(f"{quoted(label) if label else 'null'} AS label")
    figures = ["count(*) AS size"]
    if shares:
        figures += [
            f"count({quoted(shares[0])}) AS scored",
            f"{_array('sum({})', shares)} AS totals",
        ]
    return posts.groupBy(*keys).agg(*map(F.expr, figures)).collect()


def _calendar(days: list[Row]) -> _Calendar:
    """The shortest period that gives neither too many points nor too few posts to each."""
    dated = sorted((row.day, row.size) for row in days if row.day is not None) or [(0, 1)]
    numbers, sizes = np.transpose(dated)
    ends = np.searchsorted(sizes.cumsum(), sizes.sum() * np.array([0.005, 0.995]))
    first, last = numbers[ends]
    most = np.clip(
        sizes.sum() / _POSTS_IN_A_PERIOD, _FEWEST_PERIODS, MOST_PERIODS - 2 * _SPARE_PERIODS
    )
    fitting = (name for name, length in _DAYS_IN.items() if last - first < most * length)
    period: Period = next(fitting, "year")
    last += _SPARE_PERIODS * _DAYS_IN[period]
    first -= _SPARE_PERIODS * _DAYS_IN[period]
    return _Calendar(period, int(max(first, last - MOST_PERIODS * _DAYS_IN[period])), int(last))


def _fine_histograms(users: DataFrame, columns: Sequence[str]) -> list[Row]:
    """By status and column. Bins are 0.001 wide up to 1, and widen with a larger score's digits."""
    values = users.selectExpr(
        "status", f"posexplode({_array('nanvl(double({}), null)', columns)}) AS (number, value)"
    )
    width = "pow(10, ceil(log10(greatest(abs(value), 1))) - 3)"
    # The bin below takes a share of exactly 1.
    centre = f"(floor(if(value = 1, 0.9999, value) / {width}) + 0.5) * {width}"
    figures = "count(*) AS size", "sum(value) AS total", "sum(value * value) AS squares"
    keys = "status", "number", F.expr(f"{centre} AS centre")
    return (
        values.groupBy(*keys).agg(F.expr(f"max({width}) AS width"), *map(F.expr, figures)).collect()
    )


def _by_group(
    posts: DataFrame,
    users: DataFrame,
    shares: Sequence[str],
    traits: Sequence[str],
    calendar: _Calendar,
    sampled: float,
) -> list[Row]:
    """Sums over all users, over each period's, and over those of the largest communities."""
    if sampled < 1:
        posts, users = (rows.where(_is_sampled(sampled)) for rows in (posts, users))
    start = f"date_from_unix_date({UTC_DAY})"
    if calendar.period != "day":
        start = f"trunc({start}, '{calendar.period}')"
    period = f"if(unix_date({start}) BETWEEN {calendar.first} AND {calendar.last}, {start}, null)"
    kinds = f"{_ALL}, '', {_PERIOD}, string({period}), {_COMMUNITY}, nullif(community, '')"
    memberships = posts.selectExpr(
        *USER_KEY, *map(quoted, shares), f"stack(3, {kinds}) AS (grouping, name)"
    ).where("name IS NOT NULL")
    means = [f"avg({quoted(name)}) AS {quoted(name)}" for name in shares]
    members = memberships.groupBy(*USER_KEY, "grouping", "name").agg(
        *map(F.expr, ["count(*) AS posts", *means])
    )
    if traits:
        own = [f"nanvl(double({quoted(name)}), null) AS {quoted(name)}" for name in traits]
        members = members.join(users.selectExpr(*USER_KEY, *own), USER_KEY, "left")
    sums = "named_struct('users', count({0}), 'total', sum({0}), 'squares', sum({0} * {0}))"
    figures = "count(*) AS size", f"{_array(sums, [*shares, *traits])} AS sums"
    groups = members.groupBy("grouping", "name").agg(*map(F.expr, figures))
    largest = groups.where(f"size >= {SMALLEST_GROUP}").orderBy(
        ["grouping", "size", "name"], ascending=[True, False, True]
    )
    found = largest.limit(2 + MOST_PERIODS + MOST_COMMUNITIES).collect()
    others = sorted((row for row in found if row.grouping != _COMMUNITY), key=lambda row: row.name)
    return others + found[len(others) :][:MOST_COMMUNITIES]


def _is_sampled(share: float) -> Column:
    """Salted, so that it does not follow any other sample of the users."""
    return F.pmod(F.xxhash64(F.lit("report"), *USER_KEY), F.lit(_HASHES)) < share * _HASHES


def _scores(
    columns: Sequence[str], cells: list[Row], groups: list[Row], traits: Sequence[str]
) -> Iterator[Score]:
    for number, column in enumerate(columns):
        own = [cell for cell in cells if cell.number == number and cell.centre is not None]
        users = sum(cell.size for cell in own)
        if users < SMALLEST_GROUP:
            continue
        means: dict[int, dict[str, Mean]] = {_ALL: {}, _PERIOD: {}, _COMMUNITY: {}}
        for group in groups:
            if (sums := group.sums[number]).users >= SMALLEST_GROUP:
                means[group.grouping][group.name] = Mean.of(*sums)
        in_table = Mean.of(users, sum(c.total for c in own), sum(c.squares for c in own))
        if is_trait := column in traits:
            overall = in_table
        elif means[_ALL]:
            overall = means[_ALL][""]
        else:
            continue
        centres, sizes = np.array([c.centre for c in own]), np.array([c.size for c in own])
        yield Score(
            column,
            overall,
            safe_bins(centres, sizes, max(cell.width for cell in own)),
            safe_groups(means[_PERIOD], overall.users, are_whole=is_trait),
            safe_groups(means[_COMMUNITY], overall.users, are_whole=is_trait),
            in_table.mean,
            "overall" if is_trait else "share",
        )
