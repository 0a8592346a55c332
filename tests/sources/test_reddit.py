from datetime import UTC, datetime

import pytest

from sources.dumps import comment, json_lines, save, submission


def test_comments_and_submissions_may_share_a_file_and_an_id(reading):
    found = reading(json_lines(comment("a"), submission("a", "Title", "Body"), submission("b")))
    assert found["kind"] == ["comment", "submission", "submission"]
    assert found["text"] == ["fine words", "Title\n\nBody", "A title"]
    assert set(found["community"]) == {"tea"}


def test_times_of_every_year(reading):
    spellings = ("1400000000", 1400000000, 1400000000.0, "1400000000.0")
    edits = (False, True, 1400000500, 1400000500.5)
    records = [comment(str(n), created_utc=spellings[n], edited=edits[n]) for n in range(4)]
    assert reading(json_lines(*records))["created_at"] == [datetime.fromtimestamp(14e8, UTC)] * 4


def test_what_is_deleted_or_written_by_a_bot_is_counted(reading, tmp_path):
    found = reading(
        json_lines(
            comment("a", author="[deleted]"),
            comment("b", author="AutoModerator"),
            comment("c", author="TeaBot"),
            comment("d", "[removed]"),
            comment("e", "[deleted]"),
            comment("f", _meta={"was_deleted_later": True}),
            submission("g", selftext="[removed]"),
            comment("h", author="null"),
            comment("i", author="abbot"),
        ),
        bots=str(save(tmp_path / "bots.txt", "u/teabot\n")),
    )
    assert found["user_id"] == ["null", "abbot"]
    assert found.dropped == {"deleted_author": 1, "bot": 2, "deleted": 4}


def test_a_later_copy_edits_or_deletes(reading):
    found = reading(
        json_lines(
            comment("a", "the first and longer wording"),
            comment("a", "second wording", edited=1400000100),
            comment("b"),
            comment("b", "[deleted]", "[deleted]"),
        )
    )
    assert found["text"] == ["second wording"]
    assert found.dropped == {"duplicate": 1, "deleted": 2}


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("&gt; their words\n\nmy words", "my words"),
        ("mine\n> theirs\n>> older\n\nmine again", "mine\n\nmine again"),
        ("&gt;!the butler!&lt; did it", "the butler did it"),
        ("see [this page](https://a.example/x_(y)) now", "see this page now"),
        (
            "**bold**, *slanted*, ***both***, _too_ and ~~gone~~",
            "bold, slanted, both, too and gone",
        ),
        ("# Title\n\n* one\n- two", "Title\n\none\ntwo"),
        ("run `this`\n```\nx = 1\n```", "run this"),
        ("tiny ^(words here) ^up", "tiny words here up"),
        ("![gif](giphy|abc) ha", "ha"),
        ("fish &amp; chips &amp;lt;3", "fish & chips &lt;3"),
        ("one\n\n&amp;#x200B;\n\ntwo", "one\n\n \n\ntwo"),
        (r"not \*slanted\* and \> no quote", "not *slanted* and > no quote"),
        ("2 * 3 * 4 > 5, f*ck, snake_case_name ^_^ #1", None),
        ("https://a.example/a_b_c?x=1&copy=2", None),
    ],
)
def test_markdown(reading, body, text):
    assert reading(json_lines(comment("a", body)))["text"] == [text or body]


def test_a_comment_that_only_quotes_is_empty(refused):
    assert refused(json_lines(comment("a", "&gt; theirs"))).endswith("Dropped: 1 empty.")
