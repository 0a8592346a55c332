"""Both models in a Pipeline, against what `score` writes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pyspark.ml import Pipeline, PipelineModel

import traitscope as api
from conftest import DEMO, Result

SETTINGS = {"slda.seed": 3, "slda.max_rounds": 4, "slda.unseeded_topics": 2}
SHARES = ["pen_psychoticism", "pen_extraversion", "pen_neuroticism"]
TRAITS = ["mbti_e", "mbti_n", "mbti_t", "mbti_j"]


def by(column, rows):
    return rows.sort_values(column, ignore_index=True)


@pytest.fixture(scope="module")
def scored(spark, tmp_path_factory):
    return api.score(DEMO, tmp_path_factory.mktemp("api") / "out", settings=SETTINGS)


@pytest.fixture(scope="module")
def saved(posts, tmp_path_factory):
    """Where a pipeline lies that was itself saved and loaded before its fit."""
    folder = tmp_path_factory.mktemp("pipeline")
    stages = [api.SLDA(k=5, seed=3).setMaxIter(4), api.DENModel.starter()]
    Pipeline(stages=stages).save(str(folder / "unfitted"))
    Pipeline.load(str(folder / "unfitted")).fit(posts).save(str(folder / "fitted"))
    return folder / "fitted"


def test_a_saved_pipeline_gives_the_commands_users_table(scored, saved, posts):
    users = PipelineModel.load(str(saved)).transform(posts).toPandas()
    written = Result(Path(scored)).table("users")
    assert set(written["status"]) > {"ok"}
    assert list(users) == [name for name in written if name in users]
    assert {*SHARES, *TRAITS, "pen_neuroticism_low", "slda_version", "den_version"} <= set(users)
    assert_frame_equal(by("user_id", users), by("user_id", written[list(users)]), atol=1e-3)


def test_results_give_the_same_table_to_pandas_and_spark(scored, plain):
    on_spark = scored.to_spark("users", plain).toPandas()
    assert_frame_equal(by("user_id", on_spark), by("user_id", scored.users))
    assert len(scored.posts) == scored.manifest["counts"]["kept"]
    assert "<html" not in scored.report._repr_html_() and "<html" in scored.report.html
    with pytest.raises(api.TraitscopeError, match=r"no table labels; it has: .*posts, users"):
        scored.to_pandas("labels")
    with pytest.raises(api.TraitscopeError, match="holds no results"):
        api.Results(DEMO.parent)


WITHOUT_JAVA = """
import sys
import traitscope

assert not {"numpy", "pandas", "pyspark", "torch"} & set(sys.modules)
import pandas as pd

posts = pd.read_json(sys.stdin, dtype=False)
posts = traitscope.SLDAModel.load(sys.argv[1]).transform(posts)
users = traitscope.DENModel.starter().transform(posts)
print(posts.to_json(), users.to_json(), sep="\\n")
"""


def test_pandas_is_scored_alike_where_there_is_no_java(scored, saved, posts):
    few = posts.select("user_id", "post_id", "text").toPandas().query("user_id < 'demo_user_05'")
    (topics,) = (saved / "stages").glob("0_SLDA*")
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_JAVA, topics],
        input=few.to_json(),
        env=os.environ | {"JAVA_HOME": "/no/java"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    labelled, users = (pd.DataFrame(json.loads(line)) for line in done.stdout.splitlines())
    for key, ours, theirs, columns in [
        ("post_id", labelled, scored.posts, [*SHARES, "pen_label"]),
        ("user_id", users, scored.users, ["status", *TRAITS]),
    ]:
        expected = theirs.set_index(key).loc[ours[key], columns]
        assert len(expected) > 3
        assert_frame_equal(ours.set_index(key)[columns], expected, atol=1e-3)
