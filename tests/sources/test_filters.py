import pytest

from sources.dumps import (
    comment,
    csv_text,
    json_lines,
    outbox,
    read,
    save,
    toot,
    tweet_v1,
    tweet_v2,
)
from traitscope.errors import TraitscopeError

CROWD = csv_text(("user_id", "text"), *((f"u{n % 1000}", f"post {n}") for n in range(2000)))


def test_both_ends_of_the_date_range_are_included(reading, refused):
    days = ("2023-12-31T23:59:59", "2024-01-01", "2024-01-31T23:59:59", "2024-02-01", "")
    content = csv_text(("user_id", "text", "date"), *(("ann", day or "-", day) for day in days))
    found = reading(content, since="2024-01-01", until="2024-01-31")
    assert found["text"] == list(days[1:3])
    assert found.dropped == {"outside_dates": 2, "no_date": 1}
    assert "is after" in refused(content, since="2025-01-01", until="2024-01-31")


def test_communities(reading):
    content = json_lines(*(comment(name, subreddit=name) for name in ("Tea", "cats", "dogs")))
    found = reading(content, communities=["r/tea", "DOGS"])
    assert (found["post_id"], found.dropped) == (["Tea", "dogs"], {"other_community": 1})


def test_users_are_listed_by_id_or_name_as_people_type_them(tmp_path):
    page = {
        "data": [tweet_v2("3", user="33")],
        "includes": {"users": [{"id": "33", "username": "Cy"}]},
    }
    save(tmp_path / "in/a", json_lines(comment("a", author="Ann"), comment("b", author="bob")))
    save(tmp_path / "in/b", json_lines(tweet_v1("1"), tweet_v1("2", user="22"), page))
    save(tmp_path / "in/c", outbox(toot("m")))
    listed = save(
        tmp_path / "list", '\ufeffu/ann \r\n\r\n@name11\r\n"22",x\r\ncy\r\n@ann@a.example'
    )
    without = read(tmp_path / "in", exclude_users=str(listed))
    assert (without["user_id"], without.dropped) == (["bob"], {"excluded_user": 5})
    assert read(tmp_path / "in", users=str(listed)).dropped == {"other_user": 1}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_opt_outs_that_cannot_be_read_stop_the_job(refused, tmp_path, encoding):
    listed = save(tmp_path / "list", "u1\n".encode(encoding))
    assert "not UTF-8" in refused(CROWD, exclude_users=str(listed))
    assert "missing" in refused(CROWD, exclude_users=str(tmp_path / "none"))


def test_a_filter_does_not_hide_a_deletion(refused):
    content = json_lines(tweet_v1("1"), {"delete": {"status": {"id": 1}}})
    assert refused(content, since="2010-01-01", sample=0.9999).endswith(", 1 deleted.")


def test_a_sample_is_of_whole_users_and_grows_without_changing(reading):
    small, large = (reading(CROWD, sample=share)["user_id"] for share in (0.1, 0.3))
    assert 70 < len(set(small)) < 130 and len(small) == 2 * len(set(small))
    assert set(small) < set(large)
    assert set(reading(CROWD, sample=0.1, sample_seed=1)["user_id"]) != set(small)


def test_pseudonyms_hide_the_name_in_the_community_of_a_profile(reading, monkeypatch):
    monkeypatch.setenv("TRAITSCOPE_PSEUDONYM_KEY", "the first key")
    rows = [("ann", "a", "u_ann"), ("bob", "b", "u_ann"), ("bob", "c", "tea"), ("bob", "d", "")]
    content = csv_text(("user_id", "text", "community"), *rows)
    first, second, *others = reading(content, pseudonymise=True)["community"]
    assert first == second and first.startswith("u_") and "ann" not in first
    assert others == ["tea", None]


def test_pseudonyms_follow_the_key(reading, monkeypatch):
    content = "platform,user_id,post_id,text,big5_o\nx,ann,ann,a,1\nx,ann,2,b,1\ny,ann,2,c,0\n"
    monkeypatch.delenv("TRAITSCOPE_PSEUDONYM_KEY", raising=False)
    with pytest.raises(TraitscopeError, match="TRAITSCOPE_PSEUDONYM_KEY"):
        reading(content, pseudonymise=True)
    runs = []
    for key in ("the first key", "the first key", "another key"):
        monkeypatch.setenv("TRAITSCOPE_PSEUDONYM_KEY", key)
        runs.append(reading(content, pseudonymise=True))
    users, posts = runs[0]["user_id"], runs[0]["post_id"]
    assert users[0] == users[1] != users[2]
    assert len({*users, *posts} - {"ann", "2"}) == 5
    assert runs[0].labels == {users[0]: {"big5_o": 1}, users[2]: {"big5_o": 0}}
    assert runs[1] == runs[0]
    assert {*runs[2]["user_id"], *runs[2]["post_id"]}.isdisjoint({*users, *posts})
