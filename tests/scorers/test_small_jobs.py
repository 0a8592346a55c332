"""Scorers of one's own, where a job could do without Spark."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import traitscope
from conftest import DEMO
from traitscope.pipeline.distributed import user_table
from traitscope.pipeline.scoring import Scoring, posts_of
from traitscope.spark import tasks
from traitscope.spark.tables import Table
from traitscope.store.arrow_tables import write_parquet
from traitscope.store.location import Location
from traitscope.store.progress import Meter


def test_a_scorer_that_is_fitted_gets_sparks_rows(tmp_path):
    scorer = f"{Path(__file__).with_name('own.py')}:Surplus"
    command = ["score", DEMO, "--only", "pen", "--scorer", scorer, "--out", tmp_path / "out"]
    subprocess.run([sys.executable, "-m", "traitscope", *command], check=True)
    posts = pd.read_parquet(tmp_path / "out" / "posts")
    english = posts[posts.is_english]
    assert list(english.surplus) == pytest.approx(list(english.n_words - posts.n_words.mean()))


class Stacked(traitscope.Scorer):
    name = title = table = "stacked"
    user_schema = pa.schema([("words", pa.float64())])

    def finish(self, users):
        return {"words": np.stack(list(users["n_words"]))}


def test_a_batch_of_periods_alone_is_not_given_to_a_scorer_without_periods(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_BATCH_ROWS", 2)
    scoring, folder = Scoring([Stacked()], "month"), Location.of(tmp_path)
    posts = posts_of(["one", "one two", "one two three"], np.arange(3))
    states = scoring.merge([scoring.states_of(posts)]).to_arrow()
    write_parquet(folder / "states", states)
    given = Table(None, [folder / "states"], states.schema)
    user_table(scoring, given, "stacked", folder / "users", Meter())
    assert list(pd.read_parquet(tmp_path / "users").words) == [1, 2, 3]


@pytest.mark.parametrize("command", [traitscope.score, traitscope.ingest])
def test_results_have_the_compression_that_every_reader_knows(command, tmp_path):
    command(DEMO, tmp_path / "out", settings={"output.text": True})
    files = map(pq.read_metadata, (tmp_path / "out").rglob("*.parquet"))
    assert {file.row_group(0).column(0).compression for file in files} == {"SNAPPY"}
