"""A nightly folder never has two starters' scales in one column."""

from operations.nights import comments, deliver
from traitscope.cli import main
from traitscope.den.starter import STARTERS
from traitscope.store.saved_models import fingerprint

# What 0.2.0's manifests and tables call its starter model.
RELEASED = "sha256:8f74b433fd74dc36"


def test_the_former_starter_is_the_released_one():
    assert fingerprint(STARTERS["starter:forum"]) == RELEASED


def test_nights_keep_their_starter_until_a_backfill(traitscope, tmp_path):
    night = "score", tmp_path / "inbox", "--incremental", "--only", "den"
    deliver(tmp_path / "inbox" / "1.jsonl", comments(["ann", "bob"], 0))
    folder = traitscope(*night, "--model", STARTERS["starter:forum"]).folder

    deliver(tmp_path / "inbox" / "2.jsonl", comments(["cleo"], 100))
    second = traitscope(*night, out=folder)
    assert list(second.table("users").den_version) == [RELEASED] * 3
    assert any("DEN stays starter:forum" in note for note in second.manifest["notes"])
    assert main(["explain", str(folder), "cleo", "--trait", "mbti_e"]) == 0

    (tmp_path / "inbox" / "1.jsonl").unlink()
    users = traitscope(*night, "--backfill", out=folder).table("users")
    assert list(users.den_version) == [fingerprint(STARTERS["starter:fast"])] * 3
    assert users.mbti_e.notna().all()


def test_an_unknown_starter_is_refused_with_the_choices(refusal, tmp_path):
    deliver(tmp_path / "1.jsonl", comments(["ann"], 0))
    assert "starter:big5" in refusal("score", tmp_path / "1.jsonl", "--model", "starter:slow")
