"""Stretches of the calendar as a user writes them: 2024, 2024-Q1, 2024-03, 2024-W09, 2024-03-31."""

import re
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple, Self

from dateutil.relativedelta import relativedelta

from traitscope.errors import TraitscopeError

_PERIOD = re.compile(
    r"(?P<year>\d{4})(?:-?Q(?P<quarter>[1-4])|-?W(?P<week>\d\d)(?:-?(?P<weekday>\d))?"
    r"|(?:-|(?=\d{4}))(?P<month>\d\d)(?:-?(?P<day>\d\d))?|-?(?P<day_of_year>\d{3}))?",
    re.IGNORECASE,
)
_DAY_AND_TIME = re.compile(r"(?i)([\dW-]+)[T ](\d.*)|(\d{8})(\d{6})")
# Within what a file of nanoseconds can hold.
_EARLIEST, _LATEST = datetime(1700, 1, 1, tzinfo=UTC), datetime(2250, 1, 1, tzinfo=UTC)


class Span(NamedTuple):
    """From `start` up to but not including `end`, in UTC."""

    start: datetime
    end: datetime

    @classmethod
    def parse(cls, text: str) -> Self:
        """One period, or `FIRST..LAST` with both included and either left open."""
        first, dots, last = text.partition("..")
        last = last if dots else first
        span = cls(_bounds(first)[0] if first else _EARLIEST, _bounds(last)[1] if last else _LATEST)
        if span.start >= span.end:
            raise TraitscopeError(f"The period {text} ends before it starts.")
        return span


def first_and_last(text: str) -> tuple[datetime, datetime]:
    """The first and the last microsecond of a period. For an ISO time, both are that time."""
    if not (found := _DAY_AND_TIME.fullmatch(text.strip())):
        span = Span.parse(text)
        return span.start, span.end - timedelta(microseconds=1)
    start, end = _bounds(found[1] or found[3])
    try:
        if end - start > timedelta(days=1):
            raise ValueError
        clock = time.fromisoformat(found[2] or found[4])
    except ValueError:
        raise TraitscopeError(f"{text} is not a time. Write it as 2024-01-31T18:00:00.") from None
    moment = datetime.combine(start, clock, clock.tzinfo or UTC)
    return moment, moment


def _bounds(text: str) -> tuple[datetime, datetime]:
    try:
        if not (match := _PERIOD.fullmatch(text.strip())):
            raise ValueError
        parts = (int(part or -1) for part in match.groups())
        year, quarter, week, weekday, month, day, day_of_year = parts
        if weekday >= 0:
            start, length = datetime.fromisocalendar(year, week, weekday), relativedelta(days=1)
        elif week >= 0:
            start, length = datetime.fromisocalendar(year, week, 1), relativedelta(weeks=1)
        elif day_of_year >= 0:
            start, length = datetime(year, 1, 1) + timedelta(day_of_year - 1), relativedelta(days=1)
            if start.year != year:
                raise ValueError
        elif day >= 0:
            start, length = datetime(year, month, day), relativedelta(days=1)
        elif month >= 0:
            start, length = datetime(year, month, 1), relativedelta(months=1)
        elif quarter >= 0:
            start, length = datetime(year, 3 * quarter - 2, 1), relativedelta(months=3)
        else:
            start, length = datetime(year, 1, 1), relativedelta(years=1)
        return start.replace(tzinfo=UTC), (start + length).replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise TraitscopeError(
            f"{text} is not a period. Write 2024, 2024-Q1, 2024-03, 2024-W09 or 2024-03-31, "
            "or a range such as 2024-01..2024-03."
        ) from None
