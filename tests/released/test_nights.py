"""A nightly folder of 838d797 takes a further night, without the dumps that it has scored."""

import json
import shutil

import pytest

from conftest import Result
from released.tables import FP32, assert_same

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
    assert nightly.manifest["incremental"]["users_updated"] < len(nightly.table("users"))


@pytest.mark.parametrize("name", ["nightly"])
def test_earlier_deletions_and_opt_outs_hold_in_a_third_night(name, options, released, traitscope):
    dumps, inbox = released / "inputs" / name, released / "inbox"
    deleted = json.loads((dumps / "1.jsonl").read_text("utf-8").splitlines()[0])
    third = list(map(json.loads, (dumps / "3.jsonl").read_text("utf-8").splitlines()))
    assert deleted in third and any(record["author"] == "demo_user_07" for record in third)
    inbox.mkdir()
    shutil.copy2(dumps / "3.jsonl", inbox)

    posts = traitscope("score", inbox, "--incremental", *options, out=released / name).table(
        "posts"
    )

    assert deleted["id"] not in set(posts.post_id)
    assert deleted["author"] in set(posts.user_id) and "demo_user_07" not in set(posts.user_id)
