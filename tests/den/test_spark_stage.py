from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from den.made_up import labelled_posts, posts_of, score_users
from traitscope.api.workspace import working
from traitscope.den.model import DenModel
from traitscope.pipeline.distributed import state_rows, user_rows
from traitscope.pipeline.scoring import Scoring
from traitscope.scorers.den.scorer import Den
from traitscope.settings.loading import load_settings
from traitscope.tracking.registry import ResolvedModel


def test_a_prolific_user_costs_one_capped_sample_and_the_model_runs_once(spark, model, tmp_path):
    prolific = posts_of(np.random.default_rng(0), {"mbti_e": 1, "mbti_t": 1}, 3000)
    dump = pd.concat(
        [labelled_posts(5)[["user_id", "text"]], pd.DataFrame({"user_id": "bot", "text": prolific})]
    )
    dump = dump.assign(platform="x", is_english=True, n_words=dump["text"].str.count(" ") + 1)
    capped = model.description.den.model_copy(update={"max_posts": 100})
    replace(model, description=model.description.model_copy(update={"den": capped})).save(tmp_path)
    den = Den.load(ResolvedModel.of_folder(tmp_path, str(tmp_path)))
    with working(load_settings(), spark) as space:
        scoring = Scoring([den.on_executors(space)])
    states = state_rows(scoring, spark.createDataFrame(dump))
    scored = user_rows(scoring, states)

    plan = scored._jdf.queryExecution().executedPlan().toString().splitlines()
    assert sum("ArrowEvalPython" in step for step in plan) == 1
    # The cap applies in each task that reads the dump, before the shuffle.
    (shuffle,) = (number for number, step in enumerate(plan) if "Exchange" in step)
    assert "MapInArrow" in plan[shuffle + 1]
    assert max(map(len, scoring.states_of(pa.record_batch(dump)).texts)) == 100
    assert len(states.where("user_id = 'bot'").first().texts) == 100
    row = scored.toPandas().set_index("user_id").loc["bot"]
    expected = score_users(DenModel.load(tmp_path), [prolific])["mbti_e"][0]
    assert abs(row["mbti_e"] - expected) < 1e-5
