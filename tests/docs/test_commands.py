"""What the manual shows is run as it stands there."""

import os
import re
import tomllib

import pytest

from conftest import ROOT
from den.made_up import tiny
from docs.pages import PAGES, blocks, lines_of
from docs.stand_ins import supply
from traitscope import cli

LINES = [
    pytest.param(page, line, id=f"{page.name}: {' '.join(line.words[:3])}")
    for page in [*PAGES, *(ROOT / "lib").rglob("*.md")]
    for _, code in blocks(page, "sh")
    for line in lines_of(code)
]
# Less of the same work.
QUICKER = {
    "train": tiny("train.epochs=1"),
    "evaluate": ["--set", "evaluate.baselines=majority", "--set", "evaluate.leakage=false"],
    "study": [
        part
        for each in ("seed_counts=10", "folds=2", "trees=2", "classified_posts=100")
        for part in ("--set", f"study.{each}")
    ]
    + ["--set", "slda.max_rounds=1"],
    "score": ["--set", "slda.max_rounds=1"],
    "fit-topics": ["--set", "slda.max_rounds=1"],
}


def supply_inputs(arguments, page, folder):
    parsed = vars(cli._parser().parse_args(arguments))
    outputs = {parsed.get("out"), parsed.get("csv")}
    names = {word.rpartition("=")[2] for word in arguments} - outputs
    return [file for name in names for file in supply(name, page, folder)]


def runs_here(line):
    """A cluster and the public corpora are not at hand."""
    is_elsewhere = any(word.startswith("../") or "s3a://" in word for word in line.words)
    return line.program == "traitscope" and not is_elsewhere


@pytest.mark.parametrize(("page", "line"), LINES)
def test_a_shell_line_names_what_exists(page, line, tmp_path, monkeypatch):
    for word in line.words:
        if re.match(r"(benchmarks|conf|deploy|examples|jobs|lib)/", word):
            assert (ROOT / word).exists()
    if line.arguments:
        monkeypatch.chdir(tmp_path)
        for name in (word for word in line.arguments if word.endswith(".toml")):
            supply(name, page, tmp_path)
        cli._request(vars(cli._parser().parse_args(line.arguments)))
    elif line.program == "make":
        assert set(line.words[1:]) <= set(
            re.findall(r"(?m)^(\S+):", (ROOT / "Makefile").read_text())
        )
    elif line.program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        extras = ",".join(re.findall(r"\[(.*?)\]", " ".join(line.words))).split(",")
        assert set(extras) <= {"", *project["optional-dependencies"]}
    elif line.program not in ("cd", "cp", "export", "git", "python", "python3", "source"):
        assert os.access(ROOT / line.program, os.X_OK)


def test_a_reader_can_follow_the_pages_in_order(spark, tmp_path, monkeypatch, capsys):
    # A registry of its own, so that versions are numbered as the pages say.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for page in PAGES:
        printed, names = "", {}
        for language, code in blocks(page):
            if language == "python":
                exec(compile(code, page.name, "exec"), names)
            for line in filter(runs_here, lines_of(code) if language == "sh" else []):
                stand_ins = supply_inputs(line.arguments, page, tmp_path)
                status = cli.main([*line.arguments, *QUICKER.get(line.arguments[0], [])])
                said = capsys.readouterr()
                assert status == 0, f"{page.name}: {' '.join(line.words)}\n{said.err}"
                printed += said.out
                for file in stand_ins:
                    file.unlink()
            if language == "text":
                assert code in printed, f"{page.name} shows what its commands do not print"
