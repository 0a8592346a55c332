import pytest

from operations.nights import assert_same, comments, deliver
from traitscope.errors import TraitscopeError
from traitscope.pipeline import distributed, score
from traitscope.scorers.topics import fitting
from traitscope.sources import reading
from traitscope.store import output

RECORDS = comments([f"user{n}" for n in range(12)], 0)


def failing(*_, **__):
    raise TraitscopeError("The disk is full.")


@pytest.fixture
def command(den, tmp_path):
    deliver(tmp_path / "dump.jsonl", RECORDS)
    return "score", tmp_path / "dump.jsonl", "--model", den


def test_the_same_command_resumes_after_the_stages_that_were_done(
    traitscope, refusal, command, tmp_path, monkeypatch, capsys
):
    undisturbed = traitscope(*command)
    with monkeypatch.context() as patch:
        patch.setattr(output.Output, "commit", failing)
        assert "disk is full" in refusal(*command, out=tmp_path / "out")
    # Reading, fitting, scoring the posts, and scoring the users.
    done = [(reading, "_read"), (fitting, "fit"), (distributed, "_merge"), (score, "user_rows")]
    for module, stage in done:
        monkeypatch.setattr(module, stage, failing)
    resumed = traitscope(*command, out=tmp_path / "out")

    assert capsys.readouterr().err.count("done by an earlier run") == 4
    assert_same(resumed.table, undisturbed.table)
    assert (
        resumed.manifest["models"]["slda"]["version"]
        == undisturbed.manifest["models"]["slda"]["version"]
    )
    assert not (resumed.folder / "_traitscope").exists()


def test_the_default_model_resumes_after_scoring_users(traitscope, refusal, tmp_path, monkeypatch):
    deliver(tmp_path / "dump.jsonl", RECORDS)
    command = "score", tmp_path / "dump.jsonl", "--only", "den"
    undisturbed = traitscope(*command)
    with monkeypatch.context() as patch:
        patch.setattr(output.Output, "commit", failing)
        refusal(*command, out=tmp_path / "out")
    monkeypatch.setattr(score, "user_table", failing)
    resumed = traitscope(*command, out=tmp_path / "out")
    assert resumed.table("users").equals(undisturbed.table("users"))


@pytest.mark.parametrize("is_input_changed", [False, True])
def test_a_stage_is_redone_if_its_files_or_its_input_are_not_the_same(
    traitscope, refusal, command, tmp_path, monkeypatch, is_input_changed
):
    with monkeypatch.context() as patch:
        # After the commit has begun, the checkpoint's files have been moved away.
        patch.setattr(
            *((output.Output, "commit") if is_input_changed else (output, "write_manifest")),
            failing,
        )
        refusal("ingest", command[1], out=tmp_path / "out")
    records = RECORDS[:7] if is_input_changed else RECORDS
    if is_input_changed:
        deliver(command[1], records)
    assert len(traitscope("ingest", command[1], out=tmp_path / "out").table("posts")) == len(
        records
    )
