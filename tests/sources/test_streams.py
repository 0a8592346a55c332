"""A compressed file that several tasks read gives what the plain file gives one."""

import gzip
import io
import threading
import zipfile

import pytest
import zstandard

from sources import dumps
from sources.dumps import comment, csv_text, json_lines, save
from traitscope.errors import TraitscopeError
from traitscope.sources import files
from traitscope.sources.handover import Handover
from traitscope.sources.parsing import Parsing, Tally
from traitscope.sources.records import Refused
from traitscope.sources.shares import Helping
from traitscope.sources.stretches import Stretch
from traitscope.sources.tasks import Tasks, Threads

SMALL = {"split_mb": 2**-10}
BODIES = ("**once** &amp;amp; only", "[deleted]", "é" * 900, "buenos dias")
COMMENTS = json_lines(*(comment(str(n % 380), BODIES[n % 4]) for n in range(500)))


class Machines(Threads):
    is_local = False


WAYS = pytest.mark.parametrize(
    "tasks", [Tasks(), Threads(3), Machines(3)], ids=["alone", "one machine", "several"]
)


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("dump", content)
    return packed.getvalue()


def table(text):
    rows = [(n % 150, "ann", f"{text}{n:03}") for n in range(300)]
    return csv_text(("post_id", "user_id", "text"), *rows, ("broken",))


@WAYS
@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress, zipped])
@pytest.mark.parametrize(
    "content",
    [
        COMMENTS + "{broken\n\n" + json_lines(comment("z")),
        table("two\nlines"),
        table("x,y,z\n" * 40),
    ],
    ids=["lines", "rows", "rows that mislead"],
)
def test_sharing_a_stream_changes_nothing(tmp_path, monkeypatch, content, pack, tasks):
    plain = dumps.read(save(tmp_path / "plain", content))
    pieces, run = [], Parsing.run
    monkeypatch.setattr(Parsing, "run", lambda self: pieces.append(self) or run(self))
    shared = dumps.read(save(tmp_path / "packed.gz", pack(content.encode())), tasks=tasks, **SMALL)
    # After a wrong cut, the file is read again in one piece.
    assert len(pieces) > (1 if "x,y,z" in content else 3)
    assert (shared["post_id"], shared["text"]) == (plain["post_id"], plain["text"])
    assert shared.dropped == plain.dropped
    assert [each["line"] for each in shared.damaged] == [plain.damaged[0]["line"]]


def test_utf_16_is_shared_too(tmp_path, monkeypatch):
    monkeypatch.setattr(Tasks, "cores", 2)
    plain = dumps.read(save(tmp_path / "plain", table("é")))
    assert (
        dumps.read(
            save(tmp_path / "wide", table("é").encode("utf-16")), encoding="utf-16", **SMALL
        )["text"]
        == plain["text"]
    )


@pytest.mark.parametrize("tasks", [Tasks(), Threads(2), Threads(3), Machines(2), Machines(3)])
def test_a_stream_that_is_cut_off_is_refused_whoever_meets_its_end(tmp_path, tasks):
    lines = json_lines(*(comment(str(n), f"{n**7} " * 30) for n in range(12_000)))
    with pytest.raises(TraitscopeError, match="cut off"):
        dump = save(tmp_path / "a.gz", gzip.compress(lines.encode())[:-20])
        dumps.read(dump, tasks=tasks, split_mb=0.1)


@pytest.fixture
def packed(tmp_path):
    return save(tmp_path / "packed.gz", gzip.compress(COMMENTS.encode()))


def test_one_machine_decompresses_once_and_every_task_parses(packed, monkeypatch):
    passes, blocks = [], files.InputFile._blocks
    monkeypatch.setattr(files.InputFile, "_blocks", lambda *a: passes.append(1) or blocks(*a))
    all_parse, seen, run = threading.Barrier(3, timeout=30), set(), Parsing.run

    def run_once_all_have_begun(self):
        if threading.get_ident() not in seen:
            seen.add(threading.get_ident())
            all_parse.wait()
        return run(self)

    monkeypatch.setattr(Parsing, "run", run_once_all_have_begun)
    dumps.read(packed, tasks=Threads(3), **SMALL)
    assert (len(passes), len(seen)) == (1, 3)


def test_few_stretches_wait_for_tasks_that_have_not_started(packed, monkeypatch):
    on_disk, close = [], Handover.close
    monkeypatch.setattr(
        Handover, "close", lambda self: close(self) or on_disk.extend(self.folder.iterdir())
    )
    monkeypatch.setattr(Tasks, "cores", 3)
    assert dumps.read(packed, **SMALL).posts == dumps.read(packed).posts
    assert len(on_disk) == 3
    assert not on_disk[0].parent.exists()


def test_a_stretch_is_not_lost_with_the_task_that_took_it(packed, monkeypatch):
    whole, close = dumps.read(packed), Handover.close
    monkeypatch.setattr(Handover, "close", lambda self: close(self) or next(self.taken()))
    monkeypatch.setattr(Tasks, "cores", 2)
    shared = dumps.read(packed, **SMALL)
    assert (shared.posts, shared.dropped) == (whole.posts, whole.dropped)


@WAYS
def test_a_refusal_names_its_line_in_the_whole_stream(tmp_path, tasks):
    content = COMMENTS + json_lines(comment("z", "x" * 30_000)) + COMMENTS
    dump = save(tmp_path / "a.gz", gzip.compress(content.encode()))
    with pytest.raises(TraitscopeError, match="line 501: a record is over"):
        dumps.read(dump, tasks=tasks, max_record_mb=0.02, **SMALL)


def test_a_task_takes_no_more_after_a_refusal(tmp_path):
    """Or a file that is refused throughout would be decompressed to its end."""
    handover = Handover.opened(tmp_path / "handover", most_waiting=2)
    for number in range(2):
        assert handover.offer(Stretch(number, iter([b"a\n", b"b\n"]), bool))
    handover.close()
    tallies = Helping(None, 0, handover).tallies(lambda _: Tally(refusal=Refused()), None)
    assert [number for number, _ in tallies] == [0]
    assert [stretch.read() for stretch in handover.taken()] == [b"a\nb\n"]
