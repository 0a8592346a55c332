import csv
import io

import numpy as np
import pandas as pd
import pytest

from analysis.made_up_results import write_results

MISREAD = [
    *["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1", "'quoted"],
    *["1234567890123456789", "007", "1e5", "2024-03", "MARCH1", "true", "#N/A", "(5)"],
]
PLAIN = ["mary1", "_x", 'Zoë said "no",\ntwice 🙂', "日本語"]


def cells(file, delimiter=","):
    text = file.read_bytes().decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@pytest.fixture
def exported(ask, tmp_path):
    def run(columns, *options):
        folder = write_results(tmp_path / "out", users=pd.DataFrame(columns))
        return ask("export", folder, tmp_path / "users.csv", *options), tmp_path / "users.csv"

    return run


def test_text_stays_text_and_numbers_stay_numbers(exported):
    ids = MISREAD + PLAIN
    _, file = exported({"user_id": ids, "=cmd()": [np.nan, *[-0.25] * (len(ids) - 1)]})
    header, *rows = cells(file)
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")
    assert header == ["user_id", "'=cmd()"]
    assert [row[0].replace("'=", "=") if row[0][1] in "\t\r" else row[0] for row in rows] == [
        *(f"'{text}" for text in MISREAD),
        *PLAIN,
    ]
    assert [row[1] for row in rows[:2]] == ["", "-0.25"]


def test_no_formula_starts_a_cell_where_semicolons_separate(exported):
    _, file = exported({"a": ["x"] * 3, "b": ["x;=1+1;", "x\n@SUM(A1)", 'x;"=1\0']})
    found = [cell.lstrip('" ') for row in cells(file, ";") for cell in row]
    assert len(found) > 4
    assert not any(cell.startswith(("=", "@")) or "\0" in cell for cell in found)


def test_times_are_utc_and_long_cells_are_cut(exported):
    times = pd.to_datetime(["2024-01-31 18:00:00.5+02:00", None], utc=True)
    said, file = exported({"created_at": times, "text": ["a" + "🙂" * 20_000, "é" * 20_000]})
    _, first, second = cells(file)
    assert first == ["2024-01-31 16:00:00", "a" + "🙂" * 15_999]
    assert second == ["", "é" * 20_000]
    assert "1 cells were cut" in said


def test_a_long_table_is_split_and_a_later_export_leaves_no_old_part(exported, ask, tmp_path):
    said, file = exported({"n": range(10)}, "--set", "export.rows=4")
    parts = [cells(tmp_path / f"users{part}.csv") for part in ("", ".part2", ".part3")]
    assert [len(part) for part in parts] == [5, 5, 3] and "is split" in said
    assert [int(n) for part in parts for (n,) in part[1:]] == list(range(10))
    ask("export", tmp_path / "out", file)
    assert list(tmp_path.glob("*.csv")) == [file] and len(cells(file)) == 11


def test_another_file_is_not_replaced_and_a_missing_table_is_named(scored, ask, tmp_path):
    (tmp_path / "dump.csv").write_text("user_id,text\n")
    assert "not an earlier export" in ask(
        "export", scored.folder, tmp_path / "dump.csv", fails=True
    )
    assert (tmp_path / "dump.csv").read_text() == "user_id,text\n"
    refused = ask("export", scored.folder, tmp_path / "x.csv", "--table", "user", fails=True)
    assert "categories, periods, posts, users" in refused
    assert "holds no results" in ask("export", tmp_path, tmp_path / "x.csv", fails=True)


@pytest.mark.parametrize("table", ["users", "posts", "periods", "categories"])
def test_every_table_keeps_its_numbers(table, scored, ask, tmp_path):
    ask("export", scored.folder, tmp_path / "t.csv", "--table", table)
    numbers = scored.table(table).select_dtypes("number")
    read = pd.read_csv(tmp_path / "t.csv")[numbers.columns]
    pd.testing.assert_frame_equal(read, numbers, check_dtype=False)


def test_a_files_name_chooses_its_table_and_must_not_promise_another_format(ask, tmp_path):
    tables = {name: pd.DataFrame({name: [1, 2]}) for name in ("users", "posts")}
    folder = write_results(tmp_path / "out", **tables)
    assert "rows of posts" in ask("export", folder, tmp_path / "posts.csv")
    assert "rows of users" in ask("export", folder, tmp_path / "mine.csv")
    assert "rows of users" in ask("export", folder, tmp_path / "a" / "posts.csv", "--table=users")
    assert "end its name with .csv" in ask("export", folder, tmp_path / "users.xlsx", fails=True)
    assert not (tmp_path / "users.xlsx").exists()
