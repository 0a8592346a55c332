"""A nightly folder of 838d797 takes a further night, without the dumps that it has scored."""

import json
import shutil

import pytest

from conftest import Result
from released.tables import FP32, assert_same
from traitscope.pen.instrument import Instrument

KEY = "a made-up secret"


@pytest.fixture(params=["nightly", "pseudonymised"])
def name(request):
    return request.param


@pytest.fixture
def options(name, released, monkeypatch):
    """Those of the first two nights."""
    monkeypatch.setenv("TRAITSCOPE_PSEUDONYM_KEY", KEY)
    own = {
        "nightly": ["--exclude-users", released / "inputs" / "opt-outs.txt"],
        "pseudonymised": ["--pseudonymise"],
    }
    return [*own[name], "--model", released / "den", *FP32]


def test_a_third_night_equals_one_run_over_all_three(name, options, released, traitscope):
    nightly, dumps, inbox = Result(released / name), released / "inputs" / name, released / "inbox"
    one_run = traitscope("score", dumps, "--topics", nightly.folder, *options)
    posts_before, topics = set(nightly.table("posts").post_id), nightly.manifest["models"]["slda"]
    inbox.mkdir()
    shutil.copy2(dumps / "3.jsonl", inbox)

    traitscope("score", inbox, "--incremental", *options, out=nightly.folder)

    for table in ("posts", "users"):
        assert_same(table, nightly.table(table), one_run.table(table))
    posts = set(nightly.table("posts").post_id)
    assert len(posts_before - posts) == 1 and posts - posts_before
    assert nightly.manifest["models"]["slda"]["version"] == topics["version"]
    assert "--backfill scores every dump again by pen-" in " ".join(nightly.manifest["notes"])
    assert nightly.manifest["incremental"]["users_updated"] < len(nightly.table("users"))


def test_a_backfill_moves_a_folder_from_the_old_topics_to_the_instrument(released, traitscope):
    night = "score", released / "inputs" / "nightly", "--incremental", "--only=pen"
    nightly = traitscope(*night, "--topics", released / "slda")
    assert "profanity" not in nightly.table("users")
    page = (nightly.folder / "report.html").read_text("utf-8")
    assert "b*******" in page and "bullshit" not in page
    assert "is a model of 0.2.0" in " ".join(nightly.manifest["notes"])

    traitscope(*night, "--backfill", out=nightly.folder)

    posts, users = nightly.table("posts"), nightly.table("users")
    entry = nightly.manifest["models"]["slda"]
    assert entry["instrument_digest"] == Instrument.shipped().digest
    assert set(posts.slda_version) == set(users.slda_version) == {entry["version"]}
    assert (posts.profanity.notna() == posts.is_english).all() and "subject_01" in users
    assert len(list(nightly.folder.glob("slda-*"))) == 1


@pytest.mark.parametrize("name", ["nightly"])
def test_earlier_deletions_and_opt_outs_hold_in_a_third_night(name, options, released, traitscope):
    dumps, inbox = released / "inputs" / name, released / "inbox"
    deleted = json.loads((dumps / "1.jsonl").read_text("utf-8").splitlines()[0])
    third = list(map(json.loads, (dumps / "3.jsonl").read_text("utf-8").splitlines()))
    assert deleted in third and any(record["author"] == "demo_user_07" for record in third)
    inbox.mkdir()
    shutil.copy2(dumps / "3.jsonl", inbox)

    # Without the earlier dumps, not even a backfill can leave the old topics.
    night = traitscope("score", inbox, "--incremental", "--backfill", *options, out=released / name)

    posts = night.table("posts")
    assert "once the 2 that have left the inbox are back" in " ".join(night.manifest["notes"])
    assert "profanity" not in posts
    assert deleted["id"] not in set(posts.post_id)
    assert deleted["author"] in set(posts.user_id) and "demo_user_07" not in set(posts.user_id)
