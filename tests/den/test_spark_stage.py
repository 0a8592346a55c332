import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from den.made_up import labelled_posts, posts_of
from traitscope.den.description import DenDescription
from traitscope.den.model import DenModel
from traitscope.spark.den_udfs import ShippedEncoder, scores_column
from traitscope.spark.devices import Hardware
from traitscope.spark.samples import user_samples
from traitscope.spark.shipping import ship


def test_a_prolific_user_costs_one_capped_sample_and_the_model_runs_once(spark, model, tmp_path):
    prolific = posts_of(np.random.default_rng(0), {"mbti_e": 1, "mbti_t": 1}, 3000)
    dump = pd.concat(
        [labelled_posts(5)[["user_id", "text"]], pd.DataFrame({"user_id": "bot", "text": prolific})]
    )
    dump = dump.assign(platform="x", is_english=True, n_words=dump["text"].str.count(" ") + 1)
    samples = user_samples(spark.createDataFrame(dump), 100)
    model.save(tmp_path)
    description = DenDescription.load(tmp_path)
    files = ship(spark, description.encoder_folder(tmp_path))
    encoder = ShippedEncoder(files, description.encoder, Hardware(True, 0))
    scores = scores_column(ship(spark, tmp_path), "1", description, encoder)
    scored = samples.select("user_id", F.size("texts").alias("read"), scores.alias("scores"))
    scored = scored.select("user_id", "read", "scores.*")

    plan = scored._jdf.queryExecution().executedPlan().toString().splitlines()
    assert sum("ArrowEvalPython" in step for step in plan) == 1
    # The cap applies in each task that reads the dump, before the shuffle.
    assert any("WindowGroupLimit" in step and "Partial" in step for step in plan)
    row = scored.toPandas().set_index("user_id").loc["bot"]
    expected = DenModel.load(tmp_path).score_users([prolific])["mbti_e"][0]
    assert row["read"] == 100 and abs(row["mbti_e"] - expected) < 1e-5
