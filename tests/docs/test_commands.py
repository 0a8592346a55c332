"""What the manual shows is run as it stands there."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pandas as pd
import pytest

from conftest import ROOT
from docs.pages import DOCS, PAGES, blocks, file_name, files_of, lines_of
from docs.reader import assert_shown, follow, write_files
from traitscope import cli, regress
from traitscope.report.page import read_figures

ADD_A_SCORER = DOCS / "how-to" / "add-a-scorer.md"
ADD_A_COMMAND = DOCS / "how-to" / "add-a-command.md"
WITH_A_TEST_OF_THEIR_OWN = DOCS / "tutorial.md", ADD_A_SCORER, ADD_A_COMMAND
LINES = [
    pytest.param(page, line, id=f"{page.name}: {' '.join(line.words[:3])}")
    for page in [*PAGES, *(ROOT / "lib").rglob("*.md")]
    for _, code in blocks(page, "sh")
    for line in lines_of(code)
    # Its command exists only once the page has been followed.
    if page != ADD_A_COMMAND
]


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    """The manual's own, so that versions are numbered as the pages say."""
    store = tmp_path_factory.mktemp("registry") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store}")
        yield


@pytest.fixture(scope="module")
def tutorial(spark, registry, tmp_path_factory):
    """The folder of a reader who has followed the tutorial."""
    folder = tmp_path_factory.mktemp("tutorial")
    follow(DOCS / "tutorial.md", folder, is_hurried=False)
    return folder


@pytest.fixture
def folder(tutorial, tmp_path):
    """Every other page may start from the tutorial's results, and from nothing else."""
    shutil.copytree(tutorial / "out", tmp_path / "out")
    return tmp_path


@pytest.mark.parametrize(("page", "line"), LINES)
def test_a_shell_line_names_what_exists(page, line, tmp_path, monkeypatch):
    for word in line.words:
        if re.match(r"(benchmarks|conf|deploy|examples|jobs|lib)/", word):
            assert (ROOT / word).exists()
    if line.arguments:
        monkeypatch.chdir(tmp_path)
        write_files(page, tmp_path)
        cli.parse(line.arguments)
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


def test_the_demo_leaves_free_the_folders_that_the_manual_writes_to():
    (demo,) = re.findall(r"--out ([\w-]+)", (ROOT / "Makefile").read_text())
    used = {name for page in PAGES for name in re.findall(r"--out ([\w-]+)", page.read_text())}
    assert "out" in used and demo not in used


def test_the_tutorial_leaves_a_table_and_a_figure_for_the_paper(tutorial):
    assert len(pd.read_csv(tutorial / "users.csv")) == 41
    assert "pen_psychoticism" in set(pd.read_csv(tutorial / "comparison.csv").measure)
    assert (tutorial / "hostility.pdf").read_bytes().startswith(b"%PDF")


def test_the_tutorial_recovers_what_was_planted_and_nothing_else(tutorial):
    effects = pd.read_csv(tutorial / "effects.csv")
    assert list(effects.term[effects.p < 0.05]) == ["community[cycling]"]
    rise = regress(tutorial / "out", "pen_extraversion ~ after('2024-04-01')", fixed_effects=True)
    assert rise.table.low.item() > 0.1
    distress = regress(tutorial / "out", "pen_neuroticism ~ experience + age").table
    assert distress.high[1] < -0.1 and distress.p[2] > 0.05


def test_a_readers_own_scorer_reaches_the_tables_and_the_report(folder):
    assert len(files_of(ADD_A_SCORER)["questions.py"].splitlines()) < 40
    follow(ADD_A_SCORER, folder)
    for out in (folder / "asked", folder / "asked_in_python"):
        posts, users = pd.read_parquet(out / "posts"), pd.read_parquet(out / "users")
        english = posts[posts.is_english]
        assert set(english.question_rate) == {0, 1}
        assert users.set_index("user_id").question_rate.dropna().to_dict() == pytest.approx(
            english.groupby("user_id").question_rate.mean().to_dict()
        )
        assert {"questions_distributions", "questions_by_community"} <= set(read_figures(out))


def test_a_readers_own_command_runs_in_the_shell_as_a_job_and_in_python(folder):
    for name in ("lib", "jobs"):
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("starters", "minilm")
        )
    write_files(ADD_A_COMMAND, folder)
    environment = os.environ | {"PYTHONPATH": str(folder / "lib")}

    def run(*words):
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    # The job starts no Spark of its own, so Python can stand in for spark-submit.
    programs = {
        "traitscope": [sys.executable, "-m", "traitscope"],
        "spark-submit": [sys.executable],
    }
    printed = []
    for language, code in blocks(ADD_A_COMMAND):
        if language == "python" and not file_name(code):
            printed.append(run(sys.executable, "-c", code))
        for line in lines_of(code) if language == "sh" else []:
            printed.append(run(*programs.get(line.program, [line.program]), *line.words[1:]))
    [(_, shown)] = blocks(ADD_A_COMMAND, "text")
    assert [text for text in printed if text] == [shown] * 3


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page not in WITH_A_TEST_OF_THEIR_OWN],
    ids=lambda page: page.name,
)
def test_a_reader_can_follow_the_page(page, folder):
    follow(page, folder)


@pytest.mark.parametrize("printed", ["10 users, 0.120\n", "11 users, 0.101\n", "10 posts, 0.101\n"])
def test_a_page_that_shows_another_output_is_noticed(printed):
    assert_shown("10 users, 0.101\n", "Scored\n10 users, 0.102\n")
    with pytest.raises(AssertionError):
        assert_shown("10 users, 0.101\n", printed)
