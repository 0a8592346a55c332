"""Does what a page tells its reader to do."""

import io
import re
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest

from conftest import ROOT
from den.made_up import tiny
from docs.pages import blocks, file_name, files_of, lines_of
from docs.stand_ins import supply
from traitscope import cli


def _set(*assignments):
    return [part for each in assignments for part in ("--set", each)]


# Less of the same work.
_QUICKER = {
    "train": tiny("train.epochs=1"),
    "evaluate": _set("evaluate.baselines=majority", "evaluate.leakage=false"),
    "study": _set(
        "study.seed_counts=10",
        "study.folds=2",
        "study.trees=2",
        "study.classified_posts=100",
        "slda.max_rounds=1",
    ),
    "score": _set("slda.max_rounds=1", "input.settle_seconds=0"),
    "fit-topics": _set("slda.max_rounds=1"),
}
_DECIMAL = re.compile(r"[-+]?\d+\.\d+")


def write_files(page, folder):
    for name, code in files_of(page).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(code, "utf-8")


def follow(page, folder, *, is_hurried=True):
    """Run the page's blocks in order. A `text` block must have been printed by then."""
    (folder / "examples").symlink_to(ROOT / "examples")
    write_files(page, folder)
    printed, names = io.StringIO(), {"__name__": "__main__"}
    with chdir(folder), redirect_stdout(printed), pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        for language, code in blocks(page):
            if language == "python" and not file_name(code):
                exec(compile(code, page.name, "exec"), names)
            elif language == "sh":
                for line in filter(_runs_here, lines_of(code)):
                    quicker = _QUICKER.get(line.arguments[0], []) if is_hurried else []
                    _run([*line.arguments, *quicker], page, folder)
            elif language == "text":
                assert_shown(code, printed.getvalue())


def assert_shown(shown, printed):
    """Word for word, but that another kind of processor may draw a slightly different fit."""
    pattern = f"({_DECIMAL.pattern})".join(map(re.escape, _DECIMAL.split(shown)))
    expected = pytest.approx(list(map(float, _DECIMAL.findall(shown))), rel=0.05, abs=0.003)
    found = [list(map(float, match.groups())) for match in re.finditer(pattern, printed)]
    assert expected in found, f"The page shows\n{shown}\nbut its commands print\n{printed}"


def _runs_here(line):
    """A cluster and the public corpora are not at hand."""
    is_elsewhere = any(word.startswith("../") or "s3a://" in word for word in line.words)
    return line.program == "traitscope" and not is_elsewhere


def _run(arguments, page, folder):
    _, parsed = cli.parse(arguments)
    outputs = {parsed.get(name) for name in ("out", "csv", "file")}
    for name in {word.rpartition("=")[2] for word in arguments} - outputs:
        supply(name, page, folder)
    with redirect_stderr(io.StringIO()) as errors:
        status = cli.main(arguments)
    assert status == 0, f"{' '.join(arguments)}\n{errors.getvalue()}"
