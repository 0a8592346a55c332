import json
import os
import subprocess
import sys

import pytest

from traitscope.errors import TraitscopeError
from traitscope.store.location import Location
from traitscope.store.manifest import Manifest
from traitscope.store.output import Output


def write(folder, content, command="score", tables=("posts", "users")):
    with Output(Location.of(folder), command) as output:
        for table in tables:
            (output.work / table).write_bytes(content.encode())
            output.add_table(table, [output.work / table])
        output.add_file("report.html", content)
        output.commit(Manifest())


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in found}


def live(folder):
    names = json.loads((folder / "manifest.json").read_text())["files"]
    return {name: (folder / name).read_text() for name in names}


def test_a_new_run_replaces_the_last_and_leaves_the_users_own_files(tmp_path):
    write(tmp_path, "first")
    (tmp_path / "posts" / "notes.txt").write_text("mine")
    write(tmp_path, "second", tables=["posts"])

    assert set(live(tmp_path).values()) == {"second"}
    assert set(files(tmp_path)) == {*live(tmp_path), "manifest.json", "posts/notes.txt"}
    assert sorted(os.listdir(tmp_path)) == ["manifest.json", "posts", "report.html"]


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "posts/a.parquet"])
def test_a_folder_of_someone_else_is_refused(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(TraitscopeError, match="did not write"):
        write(tmp_path, "new")
    assert files(tmp_path) == {name: "{}"}


def test_a_file_is_no_output_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(TraitscopeError, match="is a file"):
        write(tmp_path / "out", "new")


def test_a_trained_model_is_not_replaced_by_another_commands_results(tmp_path):
    write(tmp_path, "model", command="train")
    with pytest.raises(TraitscopeError, match="holds a model from `train`"):
        write(tmp_path, "scores")


@pytest.mark.parametrize("failing_move", range(1, 7))
def test_a_run_that_fails_at_any_write_leaves_the_last_output_whole(
    tmp_path, monkeypatch, failing_move
):
    write(tmp_path, "good", tables=["posts"])
    before, moves, move_to = files(tmp_path), [], Location.move_to

    def failing(self, target):
        moves.append(target)
        if len(moves) == failing_move:
            raise OSError("No space left on device")
        move_to(self, target)

    monkeypatch.setattr(Location, "move_to", failing)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path, "bad", tables=["posts"])
    assert files(tmp_path) == before


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(ZeroDivisionError), Output(Location.of(tmp_path / "out"), "score"):
        _ = 1 / 0
    assert not (tmp_path / "out").exists()


def test_a_second_run_is_refused_while_the_first_lives(tmp_path):
    with Output(Location.of(tmp_path), "score") as first:
        first.add_file("report.html", "first")
        with pytest.raises(TraitscopeError, match="Another run is writing"):
            write(tmp_path, "second")
        first.commit(Manifest())
    assert live(tmp_path) == {"report.html": "first"}


KILLED_WHILE_COMMITTING = """
import os, sys
from traitscope.store import output
from traitscope.store.location import Location
from traitscope.store.manifest import Manifest
output.write_manifest = lambda *_: os._exit(9)
with output.Output(Location.of(sys.argv[1]), "score") as killed:
    (killed.work / "part").write_bytes(b"orphan")
    killed.add_table("posts", [killed.work / "part"])
    (killed.checkpoints / "progress").write_bytes(b"round 3")
    killed.add_file("report.html", "orphan")
    killed.commit(Manifest())
"""


def test_the_run_after_a_killed_one_takes_over_and_tidies_up(tmp_path):
    write(tmp_path, "good")
    before = live(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_COMMITTING, tmp_path]).returncode == 9

    with Output(Location.of(tmp_path), "score") as output:
        assert live(tmp_path) == before
        assert "orphan" not in files(tmp_path).values()
        assert (output.checkpoints / "progress").read_bytes() == b"round 3"
        output.commit(Manifest())
    assert list(files(tmp_path)) == ["manifest.json"]


def test_a_manifest_of_a_newer_format_is_left_alone(tmp_path):
    (tmp_path / "manifest.json").write_text('{"tool": "traitscope", "format_version": 99}')
    with pytest.raises(TraitscopeError, match="Upgrade traitscope"):
        write(tmp_path, "new")
