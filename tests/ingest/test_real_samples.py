"""Real files, against a count made the obvious way."""

import csv
import json

import pytest
import zstandard

from sources.dumps import read
from traitscope.errors import TraitscopeError

GONE = ("[deleted]", "[removed]")


def records(path):
    with path.open("rb") as file:
        if path.suffix == ".zst":
            file = zstandard.ZstdDecompressor(max_window_size=2**31).stream_reader(file)
        lines = file.read().removesuffix(b"\n").split(b"\n")
    return [json.loads(line) if line.strip().endswith(b"}") else {} for line in lines]


def reddit(path):
    things = records(path)
    kept = {
        (thing["id"], thing["author"])
        for thing in things
        if thing["author"] not in ("[deleted]", "AutoModerator")
        and thing.get("body", thing.get("selftext")) not in GONE
        and not thing.get("_meta", {}).get("was_deleted_later")
        and any(
            line.strip() and not line.strip().startswith((">", "&gt;"))
            for line in thing.get("body", thing.get("title")).split("\n")
        )
    }
    return len(things), kept


def twitter(path):
    found = [line.get("data", line) for line in records(path)]
    found = [tweet for each in found for tweet in (each if isinstance(each, list) else [each])]
    kept = {
        (str(tweet["id"]), tweet.get("author_id") or tweet["user"]["id_str"])
        for tweet in found
        if not tweet.get("text", "RT @").startswith("RT @")
    }
    return len(found), kept


def mastodon(path):
    items = json.loads(path.read_bytes())["orderedItems"]
    public = [item for item in items if "#Public" in str(item["to"] + item["cc"])]
    return len(items), {(item["object"]["id"], item["actor"]) for item in public}


def bluesky(path):
    events = records(path)
    kept = {
        (f"at://{event['did']}/app.bsky.feed.post/{commit['rkey']}", event["did"])
        for event in events
        if (commit := event.get("commit", {})).get("collection") == "app.bsky.feed.post"
        and commit.get("record", {}).get("text")
    }
    return len(events), kept


@pytest.mark.parametrize("count", [reddit, twitter, mastodon, bluesky])
def test_every_sample_needs_no_flag(data, count):
    paths = sorted((data / "formats").glob(f"{count.__name__}*/*"))
    assert paths
    for path in paths:
        total, kept = count(path)
        if not kept:
            with pytest.raises(TraitscopeError, match=f"left of the {total} records") as refused:
                read(path)
            assert "damaged" not in str(refused.value), path
            continue
        found = read(path)
        assert found.formats == [count.__name__]
        assert sorted(zip(found["post_id"], found["user_id"], strict=True)) == sorted(kept), path
        assert len(found.posts) + sum(found.dropped.values()) == total, path


def test_the_corpora_in_one_run(traitscope, data):
    result = traitscope("ingest", data / "mbti", data / "essays", data / "sentiment140")
    assert result.manifest["counts"]["read"] == 90_843 + 2_465 + 60_227 + 498
    assert "damaged" not in result.manifest["counts"]["dropped"]
    with (data / "mbti" / "users.csv").open(encoding="utf-8") as file:
        introverts = {str(n) for n, row in enumerate(csv.DictReader(file)) if "I" in row["type"]}
    labels = result.table("labels")
    assert labels.platform.value_counts().to_dict() == {"essays": 2_465, "kaggle-mbti": 1_868}
    assert set(labels.user_id[labels.mbti_e == 0]) == introverts
