from datetime import datetime, timedelta

import pytest
from pydantic import ValidationError

from sources.dumps import csv_text
from traitscope.settings.input import InputSettings

TICK = timedelta(microseconds=1)


@pytest.mark.parametrize(
    ("spellings", "start", "end"),
    [
        ("2024", "2024-01-01", "2025-01-01"),
        ("2024-Q1 2024q1 2024-01..2024-03", "2024-01-01", "2024-04-01"),
        ("2024-02", "2024-02-01", "2024-03-01"),
        ("2024-W05 2024W05", "2024-01-29", "2024-02-05"),
        ("2024-01-31 20240131 2024-W05-3 2024W053 2024-031 2024031", "2024-01-31", "2024-02-01"),
        (
            "2024-01-31T18:00 20240131T18 20240131180000 2024-W05-3T19:00+01:00 20240131T1800Z",
            "2024-01-31T18:00",
            "2024-01-31T18:00:00.000001",
        ),
    ],
)
def test_a_bound_takes_in_its_whole_period(reading, spellings, start, end):
    first, after = map(datetime.fromisoformat, (start, end))
    times = {"before": first - TICK, "first": first, "last": after - TICK, "after": after}
    content = csv_text(("user_id", "text", "date"), *(("ann", *each) for each in times.items()))
    for text in spellings.split():
        assert reading(content, since=text, until=text)["text"] == ["first", "last"]
        assert InputSettings(until=text).until == text


@pytest.mark.parametrize("text", ["2024-W54", "2023-366", "202401", "2024-W05T10", "2024-01-31T25"])
def test_what_is_no_period_is_refused(text):
    with pytest.raises(ValidationError, match="2024-W09"):
        InputSettings(since=text)
