"""DEN's estimator, against what `train` makes of the same users."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import traitscope as api
from den.made_up import TINY_BERT, labelled_posts

SETTINGS = {"encoder.name": TINY_BERT, "encoder.precision": "fp32"}
POSTS = labelled_posts(30).drop(columns="big5_e_score")


@pytest.fixture(scope="module")
def rows(plain):
    return plain.createDataFrame(POSTS.rename(columns={"user_id": "author"}))


def test_the_estimator_trains_the_model_that_the_command_does(rows, tmp_path):
    POSTS.to_csv(tmp_path / "users.csv", index=False)
    settings = SETTINGS | {"train.epochs": 2, "train.seed": 5, "train.learning_rate": 0.01}
    theirs = api.DENModel.load(
        api.train(tmp_path / "users.csv", tmp_path / "out", settings=settings)
    )
    ours = api.DEN(maxIter=2, seed=5, stepSize=0.01, userCol="author", settings=SETTINGS).fit(rows)
    assert ours.traits == ["mbti_e", "mbti_t"]
    unseen = labelled_posts(8, seed=1)
    expected = theirs.transform(unseen)
    assert expected["mbti_e"].std() > 0.01
    assert_frame_equal(ours.setUserCol("user_id").transform(unseen), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("dropped", "params", "cause"),
    [
        (["mbti_e", "mbti_t"], {}, "Set labelCols"),
        ([], {"labelCols": ["mood"]}, "no column mood"),
        ([], {"labelCols": ["text"]}, "numbers or booleans"),
        ([], {}, "no column user_id. Set userCol"),
    ],
)
def test_what_cannot_be_learnt_is_explained(rows, dropped, params, cause):
    with pytest.raises(api.TraitscopeError, match=cause):
        api.DEN(**params).fit(rows.drop(*dropped))


def test_a_user_with_little_text_is_scored_only_on_request():
    posts = pd.DataFrame(
        {"user_id": [1, 1, None], "text": ["We all went to the party", None, "Hi"]}
    )
    model = api.DENModel.starter()
    assert list(model.transform(posts)["status"]) == ["too_little_text"]
    assert list(model.transform(posts, {model.settings: {"den.min_words": 5}})["status"]) == ["ok"]
    assert model.transform(posts[:0]).empty


def test_missing_and_blank_texts_get_nulls_from_spark_and_pandas(plain):
    rows = [("missing", None), ("blank", ""), ("blank", " \n"), ("writer", None)]
    rows += [("writer", text) for text in POSTS["text"][:12]]
    model = api.DENModel.starter()
    here = model.transform(pd.DataFrame(rows, columns=["user_id", "text"])).set_index("user_id")
    there = model.transform(plain.createDataFrame(rows, "user_id string, text string"))
    assert list(here["status"]) == ["too_little_text", "too_little_text", "ok"]
    assert here.drop(columns="status")[:2].isna().all(axis=None)
    assert_frame_equal(
        there.toPandas().set_index("user_id").loc[here.index, model.traits],
        here[model.traits],
        atol=1e-3,
    )
    assert there.where("status = 'too_little_text' and mbti_e is null").count() == 2


def test_the_input_is_read_once_and_only_when_the_rows_are_used(rows, watch):
    watched, read = watch(rows)
    users = api.DENModel.starter().setUserCol("author").transform(watched)
    assert read.value == 0
    assert len(users.collect()) == 30 and read.value == len(POSTS)


def test_a_label_with_a_dot_is_trained_and_scored(spark, tmp_path):
    posts = POSTS.drop(columns="mbti_t").rename(columns={"mbti_e": "PHQ.9"})
    posts.assign(created_at="2024-01-05").to_csv(tmp_path / "users.csv", index=False)
    settings = SETTINGS | {"train.epochs": 1, "input.labels": ["PHQ.9"]}
    model = api.train(tmp_path / "users.csv", tmp_path / "model", settings=settings)
    scored = api.score(
        tmp_path / "users.csv",
        tmp_path / "out",
        model=model,
        only="den",
        settings={"score.window": "year"},
    )
    (name,) = scored.manifest["models"]["den"]["traits"]
    assert scored.users[name].between(0, 1).all()
    assert scored.to_pandas("periods")[name].between(0, 1).all()
