from datetime import UTC, datetime

import pytest

from traitscope.sources.dates import timestamp
from traitscope.sources.records import Damaged

MOMENT = int(datetime(2014, 5, 13, 16, 53, 20, tzinfo=UTC).timestamp()) * 10**6


@pytest.mark.parametrize(
    "spelling",
    [
        *(1400000000, 1400000000.0, "1400000000", " 1400000000000 ", 1400000000 * 10**9),
        *("2014-05-13T16:53:20Z", "2014-05-13 16:53:20", "2014-05-13T22:23:20.000+05:30"),
        *("2014-05-13 16:53:20 UTC", "2014-05-13 09:53:20 PDT", "2014/05/13 16:53:20"),
        *("Tue May 13 16:53:20 +0000 2014", "Tue May 13 09:53:20 PDT 2014"),
        *("Tue, 13 May 2014 18:53:20 +0200", "Tue May 13 2014 18:53:20 GMT+0200 (Summer Time)"),
        *("13/05/2014 16:53:20", "5/13/2014 4:53:20 PM", "13.05.2014 16:53:20"),
        *("May 13, 2014 16:53:20", "13-May-14 16:53:20", "20140513165320"),
    ],
)
def test_spellings(spelling):
    assert timestamp(spelling) == MOMENT


@pytest.mark.parametrize("spelling", [None, "", "NA", "NaT", "null", 0])
def test_no_date(spelling):
    assert timestamp(spelling) is None


@pytest.mark.parametrize(
    "spelling",
    [
        "41772.7",
        "12:30",
        "May",
        "May 2014",
        "yesterday",
        "2014-13-45",
        "2014-05-13 16:53 IST",
        1e30,
    ],
)
def test_nothing_is_made_up(spelling):
    with pytest.raises(Damaged):
        timestamp(spelling)


def test_an_ambiguous_date_is_named(reading, refused):
    content = "user_id,text,date\nann,one,01/02/2024\nbob,two,13/02/2024\n"
    assert "line 2: the date 01/02/2024 is ambiguous. Give --date-order" in refused(content)
    assert [day.month for day in reading(content, date_order="day-first")["created_at"]] == [2, 2]
    assert "line 3: the date 13/02/2024 is not" in refused(content, date_order="month-first")
