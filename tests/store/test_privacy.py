"""Post text is closed to other users, open to the group, and gone when it is of no more use."""

import os
import stat
from pathlib import Path

import pandas as pd
import pytest

import traitscope as api
from conftest import DEMO, ROOT
from operations.nights import comments, deliver
from traitscope.api.workspace import new_folder
from traitscope.errors import TraitscopeError
from traitscope.store.checkpoints import digest_of, once
from traitscope.store.location import Location
from traitscope.store.manifest import Manifest
from traitscope.store.output import Output


@pytest.fixture(autouse=True)
def generous_umask():
    usual = os.umask(0o002)
    yield
    os.umask(usual)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def readable_by_all(folder):
    """The tables with a file that any user of the machine can open."""

    def is_open(file):
        inside = [parent for parent in file.parents if folder in parent.parents]
        return mode(file) & stat.S_IROTH and all(mode(each) & stat.S_IXOTH for each in inside)

    files = [file for file in folder.rglob("*") if file.is_file() and is_open(file)]
    return {file.relative_to(folder).parts[0] for file in files} - {"manifest.json"}


def commit(folder, **columns):
    with Output(Location.of(folder), "score") as output:
        for table, column in columns.items():
            (output.work / table).write_bytes(pd.DataFrame({column: ["x"]}).to_parquet())
            output.add_table(table.replace("_", "/"), [output.work / table])
        output.commit(Manifest())


def test_work_in_progress_is_closed_to_others_and_open_to_the_group(tmp_path):
    tmp_path.chmod(0o2775)
    with Output(Location.of(tmp_path), "score") as output:
        for folder in (output.work, output.checkpoints):
            (folder / "posts").write_bytes(b"a post")
        assert not readable_by_all(tmp_path)
        assert mode(tmp_path / "_traitscope") == 0o2770


def test_only_tables_with_text_and_the_nightly_state_are_closed(tmp_path):
    commit(tmp_path, posts="text", users="score", state_samples="text", state_claims="hash")
    assert readable_by_all(tmp_path) == {"users"}
    assert mode(tmp_path / "state") == 0o770
    assert {mode(file) for file in tmp_path.glob("posts/*")} == {0o660}
    commit(tmp_path, posts="score")
    assert readable_by_all(tmp_path) == {"posts"}


def test_files_of_an_executors_user_are_closed_by_their_folder(tmp_path, monkeypatch):
    chmod = os.chmod

    def only_folders(path, bits):
        if os.path.isfile(path):
            raise PermissionError(1, "Operation not permitted")
        chmod(path, bits)

    monkeypatch.setattr(os, "chmod", only_folders)
    commit(tmp_path, posts="text", users="score")
    assert readable_by_all(tmp_path) == {"users"}


def test_a_night_with_nothing_new_closes_a_folder_that_was_left_open(tmp_path):
    commit(tmp_path, posts="text", users="score", state_samples="text", state_claims="hash")
    for path in tmp_path.rglob("*"):
        path.chmod(0o755)
    Output(Location.of(tmp_path), "score").finish_tidying()
    assert readable_by_all(tmp_path) == {"users"}


def test_a_cache_is_closed_with_its_older_entries_but_not_its_neighbours(tmp_path):
    for name in (f"graphs-{digest_of('older')}", "mine"):
        (Location.of(tmp_path) / name / "rows").write_bytes(b"a post")
    entry = Location.of(tmp_path) / f"graphs-{digest_of('newer')}"
    once(entry, lambda folder: (folder / "rows").write_bytes(b"a post"))
    assert readable_by_all(tmp_path) == {"mine"}


def test_a_failed_run_keeps_only_the_stages_that_it_finished(tmp_path):
    with pytest.raises(ZeroDivisionError), Output(Location.of(tmp_path), "score") as output:
        done = output.checkpoints / f"read-{digest_of()}"
        once(done, lambda folder: (folder / "posts").write_bytes(b"a post"))
        (output.checkpoints / f"label-{digest_of()}" / "posts").write_bytes(b"a late task's")
        _ = 1 / 0
    assert output.checkpoints.children() == [done]


def test_a_run_that_lost_its_lease_removes_its_own_work(tmp_path):
    with Output(Location.of(tmp_path), "score") as output:
        (output.work / "posts").write_bytes(b"a post")
        (tmp_path / "_traitscope" / "lease-000001").write_text("{}")
    assert not output.work.exists()


def test_a_failed_nights_text_goes_with_a_night_that_has_nothing_new(
    traitscope, refusal, tmp_path, monkeypatch
):
    def failing(*_):
        raise TraitscopeError("The commit fails.")

    night, out = ("score", tmp_path / "inbox", "--incremental", "--only", "pen"), tmp_path / "out"
    deliver(tmp_path / "inbox" / "1.jsonl", comments([f"user{n}" for n in range(12)], 0))
    traitscope(*night, out=out)
    deliver(tmp_path / "inbox" / "2.jsonl", comments(["late"], 500))
    with monkeypatch.context() as patch:
        patch.setattr(Output, "commit", failing)
        refusal(*night, out=out)
    assert list(out.glob("_traitscope/checkpoints/read-*"))
    assert not {"state", "_traitscope"} & readable_by_all(out)

    (tmp_path / "inbox" / "2.jsonl").unlink()
    traitscope(*night, out=out)
    assert not (out / "_traitscope").exists()


def test_a_failed_fit_of_the_api_leaves_no_work_folder(spark):
    posts, root = api.read(spark, DEMO), new_folder().parent
    before = set(root.glob("*/work"))
    with pytest.raises(TraitscopeError):
        api.SLDA(seeds={"none": ["zzzzqq"], "other": ["qqqqzz"]}).fit(posts)
    assert set(root.glob("*/work")) == before


def test_sparks_local_folder_is_closed_also_in_a_callers_session(spark, traitscope):
    of_task = spark.sparkContext.parallelize([0], 1).map(lambda _: os.getenv("SPARK_LOCAL_DIRS"))
    folder = Path(of_task.first())
    assert not mode(folder) & stat.S_IRWXO
    for use in (lambda: traitscope("ingest", DEMO), lambda: api.read(spark, DEMO)):
        folder.chmod(0o755)
        use()
        assert mode(folder) == 0o750


@pytest.mark.parametrize("file", sorted((ROOT / "conf" / "spark").iterdir()), ids=lambda f: f.name)
def test_no_cluster_serves_sparks_pages(file):
    assert ["spark.ui.enabled", "false"] in map(str.split, file.read_text().splitlines())
