"""A model learns traits, and not which platform a user is from."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from den.made_up import posts_of, score_users, write_corpus
from traitscope.den.training import train_model
from traitscope.errors import TraitscopeError
from traitscope.store.location import Location

# Most of one platform's users are E and few of the other's, and each has its own slang.
PLATFORMS = {"large": (110, 0.8, "upvote"), "small": (70, 0.2, "retweet")}


@pytest.fixture(scope="module")
def mixed(recipe, tmp_path_factory):
    rng, rows = np.random.default_rng(0), []
    for platform, (users, share, slang) in PLATFORMS.items():
        for number in range(users):
            is_e, is_t = number < share * users, number % 2
            # The words say nothing of E.
            texts = posts_of(rng, {"mbti_e": int(rng.random() < 0.5), "mbti_t": is_t})
            user = {"user_id": f"{platform}{number}", "platform": platform}
            rows += [user | {"mbti_e": is_e, "mbti_t": is_t, "text": f"{t} {slang}"} for t in texts]
    folder = tmp_path_factory.mktemp("mixed")
    return write_corpus(folder, recipe, pd.DataFrame(rows), ["mbti_e", "mbti_t"])


def trained(recipe, corpus, folder, **train):
    recipe = replace(recipe, train=recipe.train.model_copy(update={"epochs": 1, **train}))
    return train_model(recipe, corpus, corpus.split(0.2, 0, 1), Location.of(folder / "epochs"))


def in_each_slang(model):
    rng = np.random.default_rng(1)
    users = [posts_of(rng, {"mbti_e": n // 2 % 2, "mbti_t": n % 2}) for n in range(20)]
    return [
        score_users(model, [[f"{text} {slang}" for text in posts] for posts in users])
        for *_, slang in PLATFORMS.values()
    ]


def test_a_platforms_slang_moves_no_score(recipe, mixed, tmp_path):
    large, small = in_each_slang(trained(recipe, mixed, tmp_path))
    assert (large.mbti_e.mean(), small.mbti_e.mean()) == pytest.approx((0.8, 0.8), abs=0.06)
    assert roc_auc_score([0, 1] * 10, small.mbti_t) > 0.9


def test_it_would_if_the_platforms_were_not_told_apart(recipe, mixed, tmp_path):
    as_one = replace(mixed, platforms=np.full(len(mixed.keys), "all"))
    large, small = in_each_slang(trained(recipe, as_one, tmp_path))
    assert large.mbti_e.mean() - small.mbti_e.mean() > 0.3


def test_base_rates_are_those_of_the_reference(recipe, mixed, tmp_path):
    large, _ = in_each_slang(trained(recipe, mixed, tmp_path, reference="small"))
    assert large.mbti_e.mean() == pytest.approx(0.2, abs=0.06)
    with pytest.raises(TraitscopeError, match="large, small"):
        trained(recipe, mixed, tmp_path, reference="elsewhere")
