import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from conftest import DEMO
from slda_support import fit_texts, load_topics, score_texts
from traitscope.errors import TraitscopeError
from traitscope.pipeline.scoring import Scoring
from traitscope.scorers.topics.scorer import Topics
from traitscope.settings.loading import load_settings
from traitscope.settings.slda import SldaSettings
from traitscope.slda.model import SldaModel
from traitscope.slda.norms import estimate_norm

DEMO_TEXTS = [json.loads(line)["body"] for line in DEMO.read_text("utf-8").splitlines()]
SHARES = ["pen_psychoticism", "pen_extraversion", "pen_neuroticism"]


@pytest.fixture(scope="module", params=[DEMO_TEXTS, ["one post"]], ids=["demo", "one post"])
def model(request, tmp_path_factory):
    """The default fit, with shares from its topics, as one's own seeds have them."""
    fitted = fit_texts(request.param, SldaSettings(), tmp_path_factory.mktemp("fit"))
    return replace(fitted, settings=SldaSettings(seeds="own.toml"))


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("The bus leaves at nine", None),
        ("It looks like rain, and the meeting is kind of early", None),
        ("The committee reviewed the second draft of the timetable. " * 50, None),
        ("https://x.test/happy @happy", None),
        ("I feel lonely and miserable", "neuroticism"),
        ("terrible news", "neuroticism"),
        ("😭", "neuroticism"),
        ("what a delightful surprise", "extraversion"),
        ("see you there :)", "extraversion"),
        ("can't wait to celebrate", "extraversion"),
        ("you spineless moron", "psychoticism"),
        ("I don't give a shit", "psychoticism"),
        ("not having a good day", "neuroticism"),
        ("I am not sad", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_label_needs_evidence(model, text, label):
    scores = score_texts(model, [text])
    shares = scores[SHARES].to_numpy()[0]
    assert scores.pen_label[0] == label
    assert shares.min() >= 0
    assert shares.sum() <= 1 + 1e-9
    assert shares.max() < 0.2 if label is None else model.topics[shares.argmax()] == label


def test_a_share_grows_with_its_evidence(model):
    texts = ["a day", "a sad day", "a sad, lonely day", "a sad, lonely, hopeless day"]
    assert (np.diff(score_texts(model, texts).pen_neuroticism) > 0).all()


@pytest.mark.parametrize(
    "text", ["Heute ist ein wunderschöner Tag, und wir gehen alle spazieren.", None, "", " \n"]
)
def test_foreign_missing_or_blank_text_has_no_shares(model, text):
    assert score_texts(model, [text]).isna().all(axis=None)


def test_a_saved_model_scores_a_post_alike_in_any_company(model, tmp_path):
    Topics.of(model).save(tmp_path)
    loaded = Scoring([load_topics(tmp_path)])
    texts = [*DEMO_TEXTS[:50], "so dissapointed and misserable", "yaaaay"]
    alone = [loaded.posts_here([text]) for text in texts[-4:]]
    together = loaded.posts_here(texts)

    pd.testing.assert_frame_equal(together, score_texts(model, texts), check_exact=True)
    assert pd.concat(alone).to_numpy().tolist() == together[-4:].to_numpy().tolist()


def test_rare_words_are_not_stored(tmp_path):
    fit_texts([*DEMO_TEXTS, "thanks, zyxxqwerty"], SldaSettings(), tmp_path).save(
        tmp_path / "model"
    )
    assert not any(b"zyxx" in file.read_bytes() for file in (tmp_path / "model").iterdir())


def test_a_newer_format_is_refused(model, tmp_path):
    model.save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps({**description, "format_version": 99}))
    with pytest.raises(TraitscopeError, match="Upgrade traitscope"):
        SldaModel.load(tmp_path)


def test_the_papers_shares_add_up_and_short_posts_have_no_label(tmp_path):
    model = fit_texts(DEMO_TEXTS, load_settings("paper").slda, tmp_path)
    scores = score_texts(model, ["so happy, great fun", "so happy, great fun today"])
    assert scores[SHARES].sum(axis=1).to_numpy() == pytest.approx(1)
    assert list(scores.pen_label) == [None, "extraversion"]


def test_norms_recover_the_variance_within_and_between_users():
    rng = np.random.default_rng(0)
    users = [rng.normal(rng.normal(0.3, 0.05), 0.2, rng.integers(1, 30)) for _ in range(3000)]
    n, sums = np.array([len(user) for user in users]), np.array([user.sum() for user in users])
    squares = sum((user**2).sum() for user in users)

    norm = estimate_norm(len(n), n.sum(), (n**2).sum(), sums.sum(), squares, (sums**2 / n).sum())
    assert (norm.mean, norm.variance, norm.weight) == pytest.approx((0.3, 0.04, 16), rel=0.1)


def test_a_rare_name_that_is_corrected_to_a_term_is_not_its_spelling(tmp_path):
    names = ["stenchx", "gardn", "gardxn", "gardeb", "garcen", "gqrden"]
    texts = [f"thanks to {name} for the walks" for name in names]
    fit_texts(texts, SldaSettings(), tmp_path).save(tmp_path / "model")
    stored = (tmp_path / "model" / "vocabulary.json").read_text()
    assert [name for name in names if name in stored] == []
    assert {"walks", "garden", "stench"} <= set(SldaModel.load(tmp_path / "model").words)
