"""The aggregates that the report draws, in a few Spark jobs. Their size is not the dump's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.report.aggregates import (
    MOST_COMMUNITIES,
    MOST_PERIODS,
    MOST_SCORES,
    MOST_SUBJECTS,
    Aggregates,
    Mean,
    Period,
    Score,
    ScoreKind,
    safe_bins,
    safe_groups,
)
from traitscope.spark.tables import UTC_DAY, quoted
from traitscope.store.schema import SUBJECT, USER_KEY

# More would narrow intervals that are already too narrow to see, at the cost of a large shuffle.
_MOST_GROUPED_USERS = 100_000
_HASHES = 1_000_000
_DAYS_IN: dict[Period, float] = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
_POSTS_IN_A_PERIOD, _FEWEST_PERIODS = 100, 8
# Shown on each side of the days on which all but a few posts were written.
_SPARE_PERIODS = 10
_ALL, _PERIOD, _SUBJECT, _COMMUNITY = range(4)
_SUMS = "named_struct('users', count({0}), 'total', sum({0}), 'squares', sum({0} * {0}))"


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
    *,
    rates: Collection[str] = (),
    subjects: Mapping[str, str] = {},
) -> Aggregates:
    """`shares` are columns of both tables, `traits` of `users`, and `label` is one of `posts`.

    In a period, subject or community a user counts once: with the mean share of the posts that they
    wrote there, and with the traits that they have overall. `rates` are the shares that weigh a
    post by its words. `subjects` has the users' column for each subject, and its name.
    """
    shares, traits = shares[:most_scores], traits[:most_scores]
    weights = {name: "n_words" if name in rates else "1" for name in shares}
    kinds: dict[str, ScoreKind] = {name: "rate" if name in rates else "share" for name in shares}
    days = _by_day(posts, weights, label)
    cells = _fine_histograms(users, [*shares, *traits])
    statuses = _totals([cell for cell in cells if cell.number == 0], "status")
    calendar = _calendar(days)
    sampled = min(_MOST_GROUPED_USERS / max(sum(statuses.values()), 1), 1)
    groups, mixes = [], {}
    if sum(statuses.values()) >= SMALLEST_GROUP:
        if sampled < 1:
            posts, users = (rows.where(_is_sampled(sampled)) for rows in (posts, users))
        mixes = _mixes(users, subjects)
        groups = _by_group(posts, users, weights, traits, calendar, list(mixes))
    scores = list(_scores(kinds | dict.fromkeys(traits, "overall"), cells, groups))
    dated = np.array([day.day for day in days if day.day is not None], "datetime64[D]")
    with_shares = (cell.size for cell in cells if cell.number == 0 and cell.centre is not None)
    return Aggregates(
        statuses=statuses,
        labels=_totals(days, "label") if label else {},
        post_means={
            name: sum(day.totals[number] or 0 for day in days)
            / sum(day.weights[number] or 0 for day in days)
            for number, name in enumerate(shares)
            if any(score.column == name for score in scores)
        },
        shares=[score for score in scores if score.column in shares],
        traits=[score for score in scores if score.column in traits],
        period=calendar.period,
        sampled=sampled,
        users_with_shares=sum(with_shares) if shares else 0,
        dates=(str(dated.min()), str(dated.max())) if dated.size else None,
        subjects=mixes,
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


def _weighted(weights: Mapping[str, str]) -> list[tuple[str, str]]:
    """For each share, its weighted sum and the sum of its weights."""
    return [
        (f"sum({quoted(name)} * {weight})", f"sum(nvl2({quoted(name)}, {weight}, 0))")
        for name, weight in weights.items()
    ]


def _by_day(posts: DataFrame, weights: Mapping[str, str], label: str | None) -> list[Row]:
    keys = F.expr(f"{UTC_DAY} AS day"), F.expr(f"{quoted(label) if label else 'null'} AS label")
    figures = ["count(*) AS size"]
    if weights:
        totals, sizes = map(", ".join, zip(*_weighted(weights), strict=True))
        figures += [f"array({totals}) AS totals", f"array({sizes}) AS weights"]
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


def _mixes(users: DataFrame, subjects: Mapping[str, str]) -> dict[str, Mean]:
    """Of the largest subjects that enough users wrote on."""
    if not subjects:
        return {}
    # As rows, since an aggregate for each of many columns is slow to plan and compile.
    values = users.selectExpr(f"posexplode({_array('{}', list(subjects))}) AS (number, share)")
    figures = f"{_SUMS.format('share')} AS sums", "count_if(share > 0) AS writers"
    found, names = values.groupBy("number").agg(*map(F.expr, figures)), list(subjects.values())
    means = [
        (names[number], Mean.of(*sums))
        for number, sums, writers in sorted(found.collect())
        if writers >= SMALLEST_GROUP
    ]
    return dict(sorted(means, key=lambda each: -each[1].mean)[:MOST_SUBJECTS])


def _by_group(
    posts: DataFrame,
    users: DataFrame,
    weights: Mapping[str, str],
    traits: Sequence[str],
    calendar: _Calendar,
    subjects: Sequence[str],
) -> list[Row]:
    """Sums over all users, over each period's and subject's, and over the largest communities'."""
    shares = list(weights)
    start = f"date_from_unix_date({UTC_DAY})"
    if calendar.period != "day":
        start = f"trunc({start}, '{calendar.period}')"
    period = f"if(unix_date({start}) BETWEEN {calendar.first} AND {calendar.last}, {start}, null)"
    kinds = f"{_ALL}, '', {_PERIOD}, string({period}), {_COMMUNITY}, nullif(community, '')"
    if subjects:
        posts = posts.withColumn(SUBJECT, F.when(F.col(SUBJECT).isin(subjects), F.col(SUBJECT)))
        kinds += f", {_SUBJECT}, {SUBJECT}"
    memberships = posts.selectExpr(
        "*", f"stack({3 + bool(subjects)}, {kinds}) AS (_grouping, _name)"
    ).where("_name IS NOT NULL")
    means = [
        f"try_divide({total}, {weight}) AS {quoted(name)}"
        for name, (total, weight) in zip(shares, _weighted(weights), strict=True)
    ]
    members = memberships.groupBy(
        *USER_KEY, F.expr("_grouping AS grouping"), F.expr("_name AS name")
    ).agg(*map(F.expr, ["count(*) AS posts", *means]))
    if traits:
        own = [f"nanvl(double({quoted(name)}), null) AS {quoted(name)}" for name in traits]
        members = members.join(users.selectExpr(*USER_KEY, *own), USER_KEY, "left")
    figures = "count(*) AS size", f"{_array(_SUMS, [*shares, *traits])} AS sums"
    groups = members.groupBy("grouping", "name").agg(*map(F.expr, figures))
    largest = groups.where(f"size >= {SMALLEST_GROUP}").orderBy(
        ["grouping", "size", "name"], ascending=[True, False, True]
    )
    found = largest.limit(2 + MOST_PERIODS + len(subjects) + MOST_COMMUNITIES).collect()
    others = sorted((row for row in found if row.grouping != _COMMUNITY), key=lambda row: row.name)
    return others + found[len(others) :][:MOST_COMMUNITIES]


def _is_sampled(share: float) -> Column:
    """Salted, so that it does not follow any other sample of the users."""
    return F.pmod(F.xxhash64(F.lit("report"), *USER_KEY), F.lit(_HASHES)) < share * _HASHES


def _scores(kinds: Mapping[str, ScoreKind], cells: list[Row], groups: list[Row]) -> Iterator[Score]:
    for number, (column, kind) in enumerate(kinds.items()):
        own = [cell for cell in cells if cell.number == number and cell.centre is not None]
        users = sum(cell.size for cell in own)
        if users < SMALLEST_GROUP:
            continue
        means: dict[int, dict[str, Mean]] = defaultdict(dict)
        for group in groups:
            if (sums := group.sums[number]).users >= SMALLEST_GROUP:
                means[group.grouping][group.name] = Mean.of(*sums)
        in_table = Mean.of(users, sum(c.total for c in own), sum(c.squares for c in own))
        is_trait = kind == "overall"
        if is_trait or kind == "rate":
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
            kind,
            {} if is_trait else safe_groups(means[_SUBJECT], overall.users, are_whole=False),
        )
