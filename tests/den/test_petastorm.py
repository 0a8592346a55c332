"""Runs in the environment that .ci/petastorm builds."""

from importlib.util import find_spec

import pytest
import torch

from den.made_up import labelled_posts, model_of, tiny
from traitscope.den.corpus import choose_reader, read_with_arrow, read_with_petastorm
from traitscope.store.location import Location

pytestmark = pytest.mark.skipif(not find_spec("petastorm"), reason="Petastorm is not installed")


def test_both_readers_deliver_the_same_users_and_train_the_same_model(traitscope, tmp_path):
    assert choose_reader("auto") is read_with_petastorm
    labelled_posts(60).to_csv(tmp_path / "users.csv", index=False)
    models = []
    for reader in ("arrow", "petastorm"):
        settings = [f"train.graph_cache={tmp_path}/cache", f"train.reader={reader}"]
        result = traitscope("train", tmp_path / "users.csv", "--epochs", 2, *tiny(*settings))
        models.append(model_of(result))

    files = [Location.of(file) for file in tmp_path.glob("cache/*/rows/*.parquet")]
    users = sorted(user for file in files for user in read_with_arrow(file))
    assert len(users) == 60
    assert sorted(user for file in files for user in read_with_petastorm(file)) == users
    first, second = models
    torch.testing.assert_close(
        first.network.state_dict(), second.network.state_dict(), atol=0, rtol=0
    )
    assert first.description.record == second.description.record
