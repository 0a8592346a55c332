import shutil

import pytest

from sources.dumps import json_lines, read, save, script, tweet_v1, tweet_v2
from traitscope.errors import TraitscopeError

BIG_ID = "1234567890123456789"


def test_the_whole_text_wherever_it_is_kept(reading):
    found = reading(
        json_lines(
            tweet_v1("1", "cut…", full_text="full"),
            tweet_v1("2", "cut…", full_text="less cut…", extended_tweet={"full_text": "extended"}),
            tweet_v2("3", "cut…", note_tweet={"text": "note"}),
            tweet_v1("4", "mine &amp; &lt;3", quoted_status=tweet_v1("9", "theirs")),
        )
    )
    assert found["text"] == ["full", "extended", "note", "mine & <3"]
    assert len(set(found["created_at"])) == 1


def test_ids_do_not_pass_through_a_float(reading):
    found = reading(json_lines(tweet_v1(BIG_ID), tweet_v2(int(BIG_ID) + 1), tweet_v2(1.2e18)))
    assert found["post_id"] == [BIG_ID, str(int(BIG_ID) + 1)]
    assert "rounded" in found.damaged[0]["problem"]


def test_retweets_and_protected_tweets_are_out(reading):
    found = reading(
        json_lines(
            tweet_v1("1", retweeted_status=tweet_v1("9")),
            tweet_v1("2", "RT @bob: his words"),
            tweet_v2("3", referenced_tweets=[{"type": "retweeted", "id": "9"}]),
            tweet_v2("4", referenced_tweets=[{"type": "quoted", "id": "9"}]),
            tweet_v2("5", author={"id": "11", "protected": True}),
        )
    )
    assert found["post_id"] == ["4"]
    assert found.dropped == {"retweet": 3, "private": 1}


def test_stream_notices_are_counted(reading):
    notices = [{"limit": {"track": 5}}, {"errors": [{}]}, {"delete": {"favorite": {}}}]
    found = reading(json_lines(*notices) + "\r\n" + json_lines(tweet_v1("1")))
    assert found.dropped == {"notice": 2, "delete_notice": 1, "keep_alive": 1}
    assert found["post_id"] == ["1"]


def test_a_deletion_reaches_a_tweet_in_another_file(tmp_path):
    save(tmp_path / "a", json_lines({"delete": {"status": {"id_str": "1"}}}))
    save(tmp_path / "b", json_lines(tweet_v1("1"), tweet_v1("2"), tweet_v1("3")))
    save(tmp_path / "c", json_lines({"data": {"delete": {"tweet": {"id": "2"}}}}))
    found = read(tmp_path)
    assert found["post_id"] == ["3"]
    assert found.dropped == {"delete_notice": 2, "deleted": 2}


def test_pages_streams_and_flat_lines_of_v2(reading):
    page = {"data": [tweet_v2("1"), tweet_v2("2")], "includes": {"tweets": [tweet_v2("9")]}}
    lines = page, {"data": tweet_v2("3")}, tweet_v2("4"), {"meta": {"result_count": 0}}
    found = reading(json_lines(*lines))
    assert found["post_id"] == ["1", "2", "3", "4"]
    assert found.dropped == {"notice": 1}


def test_a_page_of_search_results(reading):
    page = {"statuses": [tweet_v1("1"), tweet_v1("2")], "search_metadata": {}}
    assert reading(json_lines(page))["post_id"] == ["1", "2"]


def test_a_table_of_tweets(reading):
    rows = "1,a &amp; b,FALSE\n2,theirs,TRUE\n3,RT @bob: his,\n"
    found = reading("user_id,text,is_retweet\n" + rows)
    assert (found["platform"], found["text"]) == (["twitter"], ["a & b"])


def test_an_edit_replaces_the_tweet_before(reading):
    edit = tweet_v2("2", "mended", edit_history_tweet_ids=["1", "2"])
    assert reading(json_lines(tweet_v2("1", "typo"), edit))["text"] == ["mended"]


@pytest.fixture
def archive(tmp_path):
    def entry(id, text):
        return {"id_str": id, "full_text": text, "created_at": f"Tue May 13 16:53:{id}0 +0000 2014"}

    note = {"createdAt": "2014-05-13T16:53:40.000Z", "core": {"text": "a long story, to its end"}}
    for name, content in {
        "account.js": script("account", [{"account": {"accountId": "11", "username": "ann"}}]),
        "tweets.js": script("tweets", [{"tweet": entry("1", "one")}, entry("2", "RT @b: no")]),
        "tweets-part1.js": script("tweet", [entry("3", "three"), entry("4", "a long story…")], 1),
        "note-tweet.js": script("note_tweet", [{"noteTweet": note}]),
        "tweet-headers.js": script("tweet_headers", [{"tweet": {"tweet_id": "1"}}]),
        "deleted-tweets.js": script("deleted_tweets", [{"tweet": entry("5", "deleted")}]),
        "direct-messages.js": script("direct_messages", [{"user_id": "11", "text": "secret"}]),
        "tweets_media/1.jpg": b"\xff\xd8\xff",
    }.items():
        save(tmp_path / "archive" / "data" / name, content)
    return tmp_path / "archive"


@pytest.mark.parametrize("given", ["folder", "zip", "data", "first part"])
def test_an_archive_with_all_its_parts(archive, given):
    found = read(
        {
            "folder": archive,
            "zip": shutil.make_archive(str(archive), "zip", archive),
            "data": archive / "data",
            "first part": archive / "data" / "tweets.js",
        }[given]
    )
    assert sorted(found["text"]) == ["a long story, to its end", "one", "three"]
    assert set(found["user_id"]) == {"11"}
    assert (found.dropped, found.skipped) == ({"retweet": 1}, [])


def test_an_archive_needs_its_author(archive):
    (archive / "data" / "account.js").unlink()
    with pytest.raises(TraitscopeError, match=r"account\.js"):
        read(archive)
