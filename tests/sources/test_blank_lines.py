import gzip
import json
import time

import pytest

from sources.dumps import comment, json_lines, tweet_v1

# Taken one by one, so many lines need minutes.
MANY = 30_000_000


@pytest.fixture(autouse=True)
def _is_quick():
    started = time.process_time()
    yield
    assert time.process_time() - started < 10


def packed(*parts):
    return gzip.compress("".join(parts).encode(), 1)


@pytest.mark.parametrize("blank", ["\n", " \r\n"])
def test_nothing_but_blank_lines_is_empty(refused, blank):
    assert "it is empty" in refused(packed(blank * MANY))


def test_keep_alives_are_counted_wherever_they_stand(reading):
    first, second = json_lines(tweet_v1("1")), json_lines(tweet_v1("2"))
    found = reading(packed("\r\n" * MANY, first, "\n" * MANY, "{\n \n", second, "\n\t"))
    assert found["post_id"] == ["1", "2"]
    assert found.dropped == {"keep_alive": 2 * MANY + 3, "damaged": 1}
    assert [entry["line"] for entry in found.damaged] == [2 * MANY + 2]


@pytest.mark.parametrize(("blank", "end"), [("", "\n"), (" ", "\r\n"), (",", "\r")])
def test_a_table_keeps_its_line_numbers_and_the_blank_lines_of_a_post(reading, blank, end):
    above, below = f'user_id,text{end}ann,"a\n\n\nb"{end}', f"x,y,z{end}bob,c{end}"
    found = reading(packed(end * MANY, above, (blank + end) * MANY, below, end * 9))
    assert found["text"] == ["a\n\n\nb", "c"]
    assert [entry["line"] for entry in found.damaged] == [2 * MANY + 6]


def test_a_document_may_end_in_blank_lines(reading):
    assert reading(packed(json.dumps([comment("a")]), "\n" * MANY))["post_id"] == ["a"]


def test_a_table_is_cut_into_pieces_across_blank_lines(reading):
    found = reading("user_id,text\n" + ("ann,a\n" * 6 + "\n" * 10**6) * 8 + "x,y,z\n", split_mb=0.3)
    assert len(found.posts) == 48
    assert [entry["line"] for entry in found.damaged] == [8 * 10**6 + 50]
