"""The static encoder, and distilling one."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from tokenizers import Tokenizer

from den.made_up import TINY_BERT, labelled_posts
from traitscope.encoder import distillation
from traitscope.encoder.files import BUNDLED, TOKENIZER, fetch_encoder
from traitscope.encoder.model import Encoder
from traitscope.lists import Lists
from traitscope.pipeline.training.fitting import read_recipe
from traitscope.settings.den import EncoderSettings
from traitscope.settings.loading import load_settings

TEXTS = ["The dog ran home.", "A puppy came running back", "Tax returns are due", "", "é 中 [SEP]"]


@pytest.fixture(scope="module")
def static():
    return Encoder(EncoderSettings())


def test_a_post_is_the_mean_of_its_tokens_in_any_precision(static):
    tokenizer = Tokenizer.from_file(str(fetch_encoder(BUNDLED) / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    expected = [static.transformer.vectors[tokenizer.encode(text).ids].mean(0) for text in TEXTS]
    vectors = Encoder(EncoderSettings(precision="int8")).embed(TEXTS)
    np.testing.assert_allclose(vectors, np.stack(expected), atol=1e-4)
    dog, puppy, tax = vectors[:3] / np.linalg.norm(vectors[:3], axis=1, keepdims=True)
    assert dog @ puppy > dog @ tax + 0.2


def test_a_saved_table_gives_the_same_vectors(static, tmp_path):
    static.save(tmp_path)
    again = Encoder(EncoderSettings(name=str(tmp_path)))
    np.testing.assert_allclose(again.embed(TEXTS), static.embed(TEXTS), atol=1e-4)


def test_the_table_is_ridge_regression_towards_each_tokens_own_vector():
    rng = np.random.default_rng(0)
    posts = [rng.integers(0, 19, rng.integers(3, 12)).astype(np.int32) for _ in range(200)]
    shares = np.array([np.bincount(ids, minlength=20) / len(ids) for ids in posts])
    alone = rng.normal(size=(20, 3))
    alone -= alone.mean(0)
    targets = shares @ (2 * alone + rng.normal(size=(20, 3))) + rng.normal(size=(200, 3)) / 9

    table = distillation.fit_table(
        Lists.of(posts), torch.tensor(targets), torch.tensor(alone)
    ).numpy()

    # No post has the last token, which so shows the scale that the prior was given.
    prior = alone * table[-1] / alone[-1]
    ridge = Ridge(0.1, fit_intercept=False)
    ridge.fit(shares, targets - shares @ prior, sample_weight=list(map(len, posts)))
    np.testing.assert_allclose(table, prior + ridge.coef_.T, atol=1e-6)
    assert np.allclose(table[-1] / alone[-1], 2, atol=0.6)


def test_the_command_makes_an_encoder_that_follows_its_teacher(traitscope, refusal, tmp_path):
    posts, dump = labelled_posts(60)[["user_id", "text"]], tmp_path / "posts.csv"
    posts.to_csv(dump, index=False)
    result = traitscope("distil", dump, "--teacher", TINY_BERT, "--width", 32)

    texts = list(labelled_posts(5, seed=9)["text"])
    ours, theirs = (
        torch.pdist(torch.tensor(Encoder(EncoderSettings(name=name)).embed(texts)))
        for name in (str(result.folder), TINY_BERT)
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9
    assert result.manifest["metrics"]["held_out_r2"] > 0.8
    assert "Lower --width" in refusal("distil", dump, "--teacher", TINY_BERT, "--width", 999)

    tuning = load_settings(None, [f"encoder.name={result.folder}", "train.fine_tune=true"])
    assert read_recipe(tuning).encoder_settings.name == TINY_BERT
