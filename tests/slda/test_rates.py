"""Shares are rates: of a post, and of a user, whose interval must cover."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from conftest import DEMO
from slda_support import fit_texts, load_topics, planted_posts, score_texts, write_planted_seeds
from traitscope.errors import TraitscopeError
from traitscope.pen.instrument import Instrument
from traitscope.pipeline.scoring import Scoring, posts_of
from traitscope.scorers.base import Request
from traitscope.scorers.topics.scorer import Topics
from traitscope.scorers.topics.shares import GivenShares, Rates
from traitscope.scorers.topics.summary import settings_notes
from traitscope.settings.loading import load_settings
from traitscope.settings.slda import SldaSettings

DEMO_TEXTS = [json.loads(line)["body"] for line in DEMO.read_text("utf-8").splitlines()]
PLANTED_TEXTS = planted_posts(300)[0]
SHARES = ["pen_psychoticism", "pen_extraversion", "pen_neuroticism"]


@pytest.fixture(scope="module")
def pen(tmp_path_factory):
    return Topics.of(fit_texts(DEMO_TEXTS, SldaSettings(), tmp_path_factory.mktemp("pen")))


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeded")
    topics = Topics.of(
        fit_texts(PLANTED_TEXTS, SldaSettings(seeds=write_planted_seeds(folder)), folder)
    )
    scoring = Scoring([topics])
    posts = scoring.score_posts(posts_of(PLANTED_TEXTS, np.arange(300) % 30))
    ((_, users),) = scoring.inputs(scoring.states_of(posts).to_arrow().to_pandas(), [topics])
    return topics.calibrated(topics.corpus_sums(users))


def test_the_shares_are_the_instruments_whatever_was_fitted(pen, tmp_path):
    texts, other = DEMO_TEXTS[:40], fit_texts(PLANTED_TEXTS, SldaSettings(), tmp_path)
    read = Instrument.shipped().read(pa.array(texts))
    for model in (pen.model, other):
        scores = score_texts(model, texts).dropna(subset="profanity")
        expected = np.column_stack([read.shares, read.profanity])[scores.index]
        assert len(scores) > 30 and np.array_equal(scores[[*SHARES, "profanity"]], expected)
    assert pen.entry().measures_as(Topics.of(other).entry().model_copy(update={"version": "2"}))


def test_one_trait_against_the_rest_adds_up_the_other_two(pen, tmp_path):
    model = fit_texts(DEMO_TEXTS[:50], SldaSettings(against_rest="extraversion"), tmp_path)
    two, three = score_texts(model, DEMO_TEXTS), score_texts(pen.model, DEMO_TEXTS)
    np.testing.assert_allclose(
        two.pen_not_extraversion, three.pen_psychoticism + three.pen_neuroticism
    )
    shares = two[["pen_extraversion", "pen_not_extraversion"]].dropna()
    largest = shares.idxmax(axis=1).str.removeprefix("pen_")[shares.max(axis=1) >= 0.4]
    assert two.pen_label.dropna().to_dict() == largest.to_dict() and largest.nunique() == 2


def test_a_saved_model_keeps_its_own_copy_of_the_instrument(pen, tmp_path, monkeypatch):
    pen.save(tmp_path)
    monkeypatch.delattr(Instrument, "shipped")
    scores = (Scoring([each]).posts_here(DEMO_TEXTS[:40]) for each in (load_topics(tmp_path), pen))
    pd.testing.assert_frame_equal(*scores, check_exact=True)


def test_a_folder_that_holds_no_instrument_is_refused_before_the_fit(tmp_path):
    request = Request(load_settings(flags={"slda.instrument": str(tmp_path)}), tmp_path, print)
    with pytest.raises(TraitscopeError, match="instrument"):
        Topics.requested(request)


def test_a_backfill_changes_the_instrument_only_when_asked_to(pen, seeded, tmp_path):
    def successor(topics, config=None, **changes):
        flags = {f"slda.{key}": value for key, value in changes.items()}
        return topics.successor(Request(load_settings(config, flags=flags), tmp_path, print))

    assert not any([successor(pen), successor(pen, "paper"), successor(seeded)])
    assert successor(pen, refine=True).instrument == Instrument.shipped(refined=True).name


def test_a_setting_that_does_not_reach_the_shares_is_named():
    assert "slda.refine" in next(settings_notes(SldaSettings(seeds="own.toml", refine=True)))
    assert "slda.lexicon" in next(settings_notes(SldaSettings(lexicon=False, refine=True)))
    for config in (None, "paper"):
        assert not list(settings_notes(load_settings(config).slda))


@pytest.mark.parametrize("which", ["pen", "seeded"])
def test_joining_or_repeating_posts_leaves_a_users_shares(which, request):
    topics = request.getfixturevalue(which)
    own = {
        "pen": ["I hate you.", "What a lovely, lovely day!", "The bus leaves at nine.", "So sad."],
        "seeded": ["we had the pizza", "the soup is in the oven", "I play tennis with the coach"],
    }[which]
    users = Scoring([topics]).users_here([own, [" ".join(own)], [" ".join(own * 9)]])
    shares = users[topics.post_scores].to_numpy()
    assert shares.max() > 0.05
    np.testing.assert_allclose(shares[1:], shares[[0, 0]], atol=1e-6)


def test_a_users_row_is_the_mean_over_their_words(pen):
    scoring, texts = Scoring([pen]), DEMO_TEXTS[:60]
    (user,) = scoring.users_here([texts]).itertuples()
    posts = scoring.score_posts(posts_of(texts, np.zeros(60, int))).to_pandas().query("is_english")
    expected = {name: posts[name] for name in pen.post_scores}
    expected |= {column: posts.subject == name for column, name in pen.subjects.items()}
    assert pen.subjects and posts.subject.count()
    for name, values in expected.items():
        assert getattr(user, name) == pytest.approx(
            np.average(values, weights=posts.n_words), abs=1e-6
        )


def test_one_post_gets_a_wide_interval_and_no_word_gets_a_reason(pen):
    post = "I am so sad and lonely today."
    users = Scoring([pen]).users_here([[post], [post] * 100, ["😭", "https://x.test/a"]])
    one, many, _ = users.pen_neuroticism_high - users.pen_neuroticism_low
    assert users.pen_neuroticism[0] == pytest.approx(users.pen_neuroticism[1])
    assert 0 < many < one / 5
    assert list(users.status) == ["ok", "ok", "too_little_text"]
    assert users[pen.user_schema.names][2:].isna().all(axis=None)


@pytest.mark.parametrize("n_posts", [1, 3, 10, 100])
def test_the_interval_covers_a_users_true_rate(n_posts):
    """Posts of very unequal length are nearly all of a trait or nearly free of it."""
    rng, n_users = np.random.default_rng(0), 4000
    truth = rng.beta(4, 22, n_users)
    words = np.ceil(rng.lognormal(2.5, 0.8, (n_users, n_posts))).astype(np.int32)
    rates = rng.beta(truth[:, None], 1 - truth[:, None], words.shape)
    variance = (words**2 * (rates - truth[:, None]) ** 2).sum() / words.sum()
    scoring = Scoring([GivenShares([Rates(["rate"], [{"variance": variance}])], "")])
    posts = {
        "platform": [""] * words.size,
        "user_id": np.repeat(np.arange(n_users), n_posts).astype(str),
        "is_english": [True] * words.size,
        "n_words": words.ravel(),
        "rate": rates.ravel(),
    }
    users = scoring.finish(scoring.states_of(pa.record_batch(posts)).to_arrow().to_pandas())
    assert 0.93 < ((users.rate_low <= truth) & (truth <= users.rate_high)).mean() < 0.99
