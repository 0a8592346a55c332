import csv
from datetime import UTC, datetime

import pytest

from sources.dumps import comment, csv_text, json_lines, read, save, tweet_v1
from traitscope.errors import TraitscopeError

KAGGLE = csv_text(
    ("type", "posts"),
    ("INTJ", "'http://x.test/a|||it's two|||''quoted'''"),
    (),
    ("esfp", "'tis one||| |||same|||same"),
)


def test_kaggle(reading):
    found = reading(KAGGLE)
    assert found["text"] == [
        "http://x.test/a",
        "it's two",
        "''quoted''",
        "'tis one",
        "same",
        "same",
    ]
    assert found["user_id"] == ["0"] * 3 + ["1"] * 3
    assert found.dropped == {"empty": 1}
    assert found.labels == {
        "0": {"mbti_e": 0, "mbti_n": 1, "mbti_t": 1, "mbti_j": 1},
        "1": {"mbti_e": 1, "mbti_n": 0, "mbti_t": 0, "mbti_j": 0},
    }


@pytest.mark.parametrize("names", [("a.csv", "b.csv"), ("x/a.csv", "y/a.csv")])
def test_users_of_several_kaggle_files_stay_apart(tmp_path, names):
    found = read(*(save(tmp_path / name, KAGGLE) for name in names))
    assert set(found["user_id"]) == set(found.labels) == {f"{n}:{r}" for n in names for r in "01"}


@pytest.mark.parametrize("header", ["", "target,ids,date,flag,user,text\n"])
def test_sentiment140(reading, header):
    rows = csv_text(
        ("0", "1", "Mon Apr 06 22:19:45 PDT 2009", "NO_QUERY", "ann", "café &amp;amp; &quot;tea"),
        ("2", "2", "Tue Apr 07 05:19:45 UTC 2009", "tea", "bob", "two"),
        ("4", "1", "Mon Apr 06 22:19:45 PDT 2009", "NO_QUERY", "ann", "café &amp;amp; &quot;tea"),
        quoting=csv.QUOTE_ALL,
    )
    found = reading((header + rows).encode("latin-1"))
    assert found["text"] == ['café &amp; "tea', "two"]
    assert set(found["created_at"]) == {datetime(2009, 4, 7, 5, 19, 45, tzinfo=UTC)}
    assert (found.dropped, found.labels) == ({"duplicate": 1}, {})


def test_pandoras_two_files(tmp_path):
    profiles = csv_text(
        ("author", "mbti", "gender", "age", "openness", "neuroticism"),
        ("ann", "intp", "f", "30", "87.0", ""),
        ("bob", "xnfj", "", "", "", "12"),
    )
    comments = csv_text(
        ("author", "body", "created_utc", "id", "subreddit", "lang"),
        ("ann", '&gt; theirs\n\nshe said "no", **twice**', "1400000000.0", "a", "tea", "en"),
        ("bob", "[deleted]", "1400000000", "b", "tea", "en"),
        ("bob", "my type", "1400000000", "c", "INTP", "en"),
        ("a row", "that broke"),
    )
    save(tmp_path / "author_profiles.csv", profiles)
    save(tmp_path / "all_comments.csv", comments)
    found = read(tmp_path, exclude_communities=["r/intp"])
    assert (found["platform"], found["text"]) == (["reddit"], ['she said "no", twice'])
    assert found.dropped == {"deleted": 1, "excluded_community": 1, "damaged": 1}
    assert found.labels == {
        "ann": {"mbti_e": 0, "mbti_n": 1, "mbti_t": 1, "mbti_j": 0, "big5_o_score": 87},
        "bob": {"mbti_n": 1, "mbti_t": 0, "mbti_j": 1, "big5_n_score": 12},
    }


def test_mypersonality(reading):
    rows = csv_text(
        ("#AUTHID", "STATUS", "sEXT", "sOPN", "cEXT", "cOPN", "DATE", "NETWORKSIZE"),
        ("b7", "it’s late", "2.65", "4.40", "n", "y", "06/07/09 03:21 PM", "180"),
    )
    found = reading(rows.encode("cp1252"))
    assert found["text"] == ["it’s late"]
    assert found["created_at"] == [datetime(2009, 6, 7, 15, 21, tzinfo=UTC)]
    assert found.labels == {
        "b7": {"big5_e_score": 2.65, "big5_o_score": 4.4, "big5_e": 0, "big5_o": 1}
    }


def test_an_essay_is_one_post(reading):
    essay = "I think. " * 30_000
    found = reading(csv_text(("#AUTHID", "TEXT", "cEXT", "cNEU"), ("1.txt", essay, "y", "n")))
    assert (found.formats, found["text"]) == (["essays"], [essay])
    assert found.labels == {"1.txt": {"big5_e": 1, "big5_n": 0}}


def test_a_table_of_posts_has_only_the_labels_that_are_known_or_named(reading, refused):
    rows = "user_id;text;type;likes;Mood;openness\nann;one;ENTP-A;7;3,5;yes\nbob;two;;8;NA;No\n"
    found = reading(rows, labels=["mood"])
    assert found.labels == {
        "ann": {"mbti_e": 1, "mbti_n": 1, "mbti_t": 1, "mbti_j": 0, "Mood": 3.5, "big5_o": 1},
        "bob": {"big5_o": 0},
    }
    assert reading("user_id,text,type\nann,one,reply\n").labels == {}
    assert "column called mod" in refused(rows, labels=["mod"])
    assert "line 2: the label Mood" in refused(rows.replace("3,5", "glum"), labels=["mood"])


def test_a_table_of_labels_must_say_whose_they_are(tmp_path):
    save(tmp_path / "labels.csv", "user_id,grit\nann,0.5\n")
    save(tmp_path / "reddit", json_lines(comment("a")))
    assert read(tmp_path).labels == {"ann": {"grit": 0.5}}
    save(tmp_path / "twitter", json_lines(tweet_v1("1")))
    with pytest.raises(TraitscopeError, match="column called platform"):
        read(tmp_path)
