"""A results folder of 838d797 opens, and answers the questions that it answered."""

import json

import pandas as pd
import pytest

from released.tables import FP32, KEYS, assert_same
from traitscope import Results
from traitscope.cli import main
from traitscope.report.page import read_figures


def succeeds(*arguments):
    assert main(list(map(str, arguments))) == 0


@pytest.mark.parametrize(
    ("folder", "rows"),
    [
        ("results", {"posts": 624, "users": 41, "periods": 78, "categories": 41}),
        ("nightly", {"posts": 404, "users": 40}),
        ("slda", {"posts": 624}),
    ],
)
def test_results_gives_the_tables_and_the_manifest(folder, rows, released):
    results = Results(released / folder)

    for table, number in rows.items():
        assert len(getattr(results, table)) == number
        assert_same(table, getattr(results, table), pd.read_parquet(released / folder / table))
    stored = json.loads((released / folder / "manifest.json").read_bytes())
    for key in ("run_id", "counts", "files"):
        assert results.manifest[key] == stored[key]
    assert results.manifest["models"]["slda"]["version"] == stored["models"]["slda"]["version"]
    assert results.report.html == (released / folder / "report.html").read_text("utf-8")


def test_results_gives_a_table_to_spark(released, spark):
    users = Results(released / "results").to_spark("users", spark).toPandas()
    assert_same("users", users, pd.read_parquet(released / "results" / "users"))


@pytest.mark.parametrize(
    ("folder", "figure", "word"),
    [("results", "pen_distributions", "Psychoticism"), ("slda", "topic_words", "Neuroticism")],
)
def test_a_figure_of_the_report_can_be_saved(folder, figure, word, released, tmp_path):
    read_figures(released / folder)[figure].save(tmp_path / "figure.svg", width=6.5)
    assert word in (tmp_path / "figure.svg").read_text("utf-8")


def test_compare_gives_the_means_of_the_stored_scores(released, tmp_path):
    folder, sides = released / "results", {"a": ["books", "cycling"], "b": ["cooking", "gardening"]}
    options = [f"--{side}=community={','.join(names)}" for side, names in sides.items()]

    succeeds("compare", folder, *options, "--categories", "--csv", tmp_path / "compared.csv")

    compared = pd.read_csv(tmp_path / "compared.csv", index_col="measure")
    posts = pd.read_parquet(folder / "posts")
    users, rates = (
        pd.read_parquet(folder / table).set_index("user_id") for table in ("users", "categories")
    )
    for side, names in sides.items():
        shares = posts[posts.community.isin(names)].groupby("user_id").pen_neuroticism.mean()
        means = compared[f"mean_{side}"]
        assert means["pen_neuroticism"] == pytest.approx(shares.mean(), abs=1e-4)
        assert means["mbti_e"] == pytest.approx(users.mbti_e[shares.index].mean(), abs=1e-4)
        assert means["sadness"] == pytest.approx(rates.sadness[shares.index].mean(), abs=1e-4)


def test_compare_takes_periods_from_the_stored_windows(released, tmp_path):
    folder, sides = released / "results", {"a": "2024-Q1", "b": "2024-Q2"}
    options = [f"--{side}=period={period}" for side, period in sides.items()]

    succeeds("compare", folder, *options, "--csv", tmp_path / "compared.csv")

    compared = pd.read_csv(tmp_path / "compared.csv", index_col="measure")
    means = pd.read_parquet(folder / "periods").groupby("period").mbti_t.mean()
    for side, period in sides.items():
        assert compared.loc["mbti_t", f"mean_{side}"] == pytest.approx(means[period], abs=1e-4)


@pytest.mark.parametrize("table", KEYS)
def test_export_writes_the_stored_values(table, released, tmp_path):
    succeeds("export", released / "results", tmp_path / f"{table}.csv")

    exported = pd.read_csv(tmp_path / f"{table}.csv")
    stored = pd.read_parquet(released / "results" / table)
    assert list(exported) == list(stored)
    columns = ["user_id", *stored.select_dtypes("number")]
    pd.testing.assert_frame_equal(exported[columns], stored[columns], check_dtype=False)


@pytest.mark.parametrize("trait", ["pen_neuroticism", "mbti_t"])
def test_explain_finds_the_stored_score_again_in_a_moved_dump(trait, released, spark, capsys):
    folder, user = released / "results", "demo_user_05"
    moved = ["--dump", released / "inputs" / "demo.jsonl", "--model", released / "den"]

    succeeds("explain", folder, user, "--trait", trait, *moved, *FP32, "--json")

    (explained,) = json.loads(capsys.readouterr().out)["scores"]
    stored = pd.read_parquet(folder / "users").set_index("user_id").loc[user, trait]
    assert explained["score"] == pytest.approx(stored, abs=1e-3)
    assert explained["posts"] and explained["words"]
