"""Labels that a table's first rows or its header do not give away."""

import pytest

from sources.dumps import comment, csv_text, json_lines, read, save
from traitscope.sources import sample

EARLY = [{"user_id": f"u{n}", "text": f"post {n}"} for n in range(500)]
LATE = {"user_id": "zed", "text": "late"}
INTJ = {"mbti_e": 0, "mbti_n": 1, "mbti_t": 1, "mbti_j": 1}


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr(sample, "SEARCHED_RECORDS", 300)


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ({"mbti": "INTJ"}, INTJ),
        ({"type": "INTJ"}, INTJ),
        ({"cEXT": "y"}, {"big5_e": 1}),
        ({"openness": "yes"}, {"big5_o": 1}),
        ({"openness": 3.5}, {"big5_o_score": 3.5}),
    ],
)
@pytest.mark.parametrize("early", ["absent", "null", "empty in a CSV"])
def test_a_label_may_first_appear_late(reading, label, expected, early):
    rows = [
        *(row | dict.fromkeys(label if early != "absent" else ()) for row in EARLY),
        LATE | label,
    ]
    is_csv = "CSV" in early
    content = csv_text(rows[0], *(row.values() for row in rows)) if is_csv else json_lines(*rows)
    assert reading(content).labels == {"zed": expected}


def test_a_late_key_fills_a_role_but_takes_none_over(reading):
    late = LATE | {"subreddit": "tea", "full_text": "other", "retweet_count": 0}
    found = reading(json_lines(*EARLY, late))
    assert (found["community"][-1], found["text"][-1], found.formats) == ("tea", "late", ["table"])


@pytest.mark.usefixtures("short_search")
def test_past_the_search_a_key_that_matters_has_to_be_named(reading, refused):
    labelled = json_lines(*EARLY, LATE | {"type": "INTJ"})
    assert "line 501" in refused(labelled) and "add --label type" in refused(labelled)
    assert reading(labelled, labels=["type"]).labels == {"zed": INTJ}
    dated = json_lines(*EARLY, LATE | {"date": "2014-05-13"})
    assert "add --column created_at=date" in refused(dated)
    assert reading(dated, columns=["created_at=date"])["created_at"][-1].year == 2014
    assert reading(dated, columns=["created_at="])["created_at"][-1] is None
    harmless = json_lines(*EARLY, LATE | {"type": "reply", "likes": 3, "community": "tea"})
    assert reading(harmless)["community"][-1] == "tea"


@pytest.mark.usefixtures("short_search")
def test_a_table_of_labels_is_searched_to_its_end(tmp_path):
    rows = [{"user_id": f"u{n}", "grit": 1} for n in range(500)]
    save(tmp_path / "labels", json_lines(*rows, {"user_id": "ann", "calm": 2}))
    save(tmp_path / "posts", json_lines(comment("a")))
    assert read(tmp_path).labels["ann"] == {"calm": 2}


@pytest.mark.parametrize(
    "labels",
    [
        "user_id,mbti,comment\nann,INTJ,checked twice\nbob,,\n",
        "id,mbti,Comment\nann,INTJ,checked twice\n",
        "user_id,mbti,pre,post,remark\nann,INTJ,3,4,fine\n",
        json_lines({"user_id": "ann", "mbti": "INTJ", "comment": "checked twice"}),
    ],
)
def test_a_remark_or_a_score_in_a_table_of_labels_is_no_post(tmp_path, labels):
    save(tmp_path / "labels", labels)
    save(tmp_path / "posts", json_lines(comment("a")))
    found = read(tmp_path)
    assert (found["text"], found.labels, found.dropped) == (["fine words"], {"ann": INTJ}, {})


def test_a_column_of_comments_is_posts_wherever_it_can_be_told(tmp_path):
    once = save(tmp_path / "once", "user_id,mbti,comment\nann,INTJ,one\n")
    twice = save(tmp_path / "twice", "user_id,mbti,comment\nbob,INTJ,two\nbob,INTJ,three\n")
    plain = save(tmp_path / "plain", "author,comment,likes\ncat,four,7\n")
    dump = save(tmp_path / "z", json_lines(comment("a", "five")))
    assert read(once)["text"] == ["one"]
    assert read(once, twice)["text"] == ["one", "two", "three"]
    assert read(twice, plain, dump)["text"] == ["four", "two", "three", "five"]
    assert read(once, dump, columns=["text=comment"])["text"] == ["one", "five"]
