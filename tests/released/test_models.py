"""Both models of 838d797 give the scores that they gave, however they are loaded."""

import json

import mlflow
import pandas as pd
import pytest
from pyspark.ml import PipelineModel

import traitscope as api
from released.tables import FP32, KEYS, assert_same

SHARES = ["pen_psychoticism", "pen_extraversion", "pen_neuroticism"]
TRAITS = [f"mbti_{axis}{end}" for axis in "et" for end in ("", "_low", "_high", "_percentile")]


def stored(released, table):
    return pd.read_parquet(released / "results" / table)


@pytest.fixture
def posts(released):
    """The kept posts of the first nine users, with their text."""
    lines = (released / "inputs" / "demo.jsonl").read_text("utf-8").splitlines()
    texts = {record["id"]: record["body"] for record in map(json.loads, lines)}
    kept = stored(released, "posts").query("user_id < 'demo_user_10'").reset_index(drop=True)
    return kept.assign(text=kept.post_id.map(texts))


def test_score_gives_every_stored_table_again(released, traitscope):
    models = ["--topics", released / "slda", "--model", released / "den"]
    tables = ["--window", "quarter", "--categories"]

    again = traitscope("score", released / "inputs" / "demo.jsonl", *models, *tables, *FP32)

    for table in KEYS:
        assert_same(table, again.table(table), stored(released, table))


def test_a_saved_pipeline_gives_the_stored_users(released, spark):
    pipeline = PipelineModel.load(str(released / "pipeline"))
    pipeline.stages[1].setParams(settings={"encoder.precision": "fp32"})

    users = pipeline.transform(api.read(spark, released / "inputs" / "demo.jsonl")).toPandas()

    columns = ["user_id", "status", *SHARES, *TRAITS, "slda_version", "den_version"]
    assert_same("users", users, stored(released, "users")[columns])


def test_the_topics_score_pandas_alike_from_python_and_mlflow(released, posts):
    own = api.SLDAModel.load(released / "slda").transform(posts[["post_id", "text"]])
    logged = mlflow.pyfunc.load_model(str(released / "mlflow" / "slda")).predict(posts[["text"]])

    for scores in (own, logged.assign(post_id=posts.post_id)):
        assert_same("posts", scores, posts[["post_id", *SHARES, "pen_label"]])


def test_den_scores_pandas_alike_from_python_and_mlflow(released, posts):
    model = api.DENModel.load(released / "den").setParams(settings={"encoder.precision": "fp32"})
    own = model.transform(posts[["user_id", "text"]])
    by_user = posts.groupby("user_id").text.agg(list).to_frame("posts")
    logged = mlflow.pyfunc.load_model(str(released / "mlflow" / "den")).predict(by_user)

    expected = stored(released, "users").query("user_id in @by_user.index")
    for scores in (own, logged.reset_index()):
        assert_same("users", scores, expected[["user_id", "status", *TRAITS]])
