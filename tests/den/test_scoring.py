import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from den.made_up import labelled_posts, posts_of, score_users
from traitscope.den.description import DenDescription
from traitscope.den.model import DenModel
from traitscope.den.sample import sample_of
from traitscope.den.starter import STARTER_MODEL, STARTERS
from traitscope.encoder.files import BUNDLED
from traitscope.errors import TraitscopeError
from traitscope.lists import Lists
from traitscope.settings.den import DenSettings, EncoderSettings

USERS = [list(own["text"]) for _, own in labelled_posts(30, seed=5).groupby("user_id")]
SPANISH = [f"Hoy hemos caminado {n} horas por la montaña con nuestros amigos" for n in range(99)]


def scoring_with(model, **den):
    description, _ = model.description.for_scoring(DenSettings(**den), EncoderSettings())
    return replace(model, description=description)


def graph_of(model, posts):
    return next(model.builder.build([sample_of(posts, 100)]))[0][1]


@pytest.mark.parametrize(
    ("posts", "status"),
    [
        ([], "too_little_text"),
        ([None, "", "https://x.test/a"], "too_little_text"),
        (USERS[0][:3], "too_little_text"),
        (USERS[0][:1] * 50, "too_little_text"),
        (["INFJ " * 200], "too_little_text"),
        (SPANISH[:2], "not_english"),
        (SPANISH + USERS[0], "not_english"),
        (SPANISH[:20] + USERS[0], "ok"),
        ([" ".join(USERS[0])], "ok"),
    ],
)
def test_only_enough_english_is_scored(model, posts, status):
    row = score_users(model, [posts]).iloc[0]
    assert row["status"] == status
    assert set(row.drop("status").notna()) == {status == "ok"}


def test_a_user_without_a_dictionary_word_is_scored(model):
    graph = graph_of(model, USERS[0])
    graph.terms = Lists.of([terms[:0] for terms in graph.terms])
    assert np.isfinite(model.score_graphs([graph])).all()


def test_no_users_give_an_empty_table(model):
    assert list(score_users(model, [])) == ["status", *model.description.columns]


def test_a_long_text_is_read_to_its_end(model):
    graph = graph_of(model, [" ".join(USERS[0])])
    assert len(graph.texts) > 1 and " ".join(graph.texts) == " ".join(USERS[0])


def test_type_labels_order_and_repeats_change_nothing(model):
    posts = USERS[0]
    scores = score_users(model, [posts, posts[::-1] * 2, [f"{post} INFJs" for post in posts]])
    pd.testing.assert_series_equal(scores.iloc[1], scores.iloc[0], check_names=False)
    assert scores["mbti_e"][2] == pytest.approx(scores["mbti_e"][0], abs=1e-6)


def test_the_sample_of_two_dumps_is_the_sample_of_their_samples():
    first, second = USERS[0] + USERS[1], USERS[1] + USERS[2]
    merged = sample_of([*sample_of(first, 9).texts, *sample_of(second, 9).texts], 9)
    assert merged.texts == sample_of(first + second, 9).texts


def test_intervals_hold_the_score_and_narrow_with_more_posts(model):
    rng = np.random.default_rng(0)
    users = [posts_of(rng, {"mbti_e": 0, "mbti_t": 0}, n) for n in [10] * 10 + [100] * 10]
    scores = score_users(model, users)
    low, score, high = (scores[f"big5_e_score{ending}"] for ending in ("_low", "", "_high"))
    assert ((low < score) & (score < high)).all()
    assert (high - low)[10:].mean() < 0.75 * (high - low)[:10].mean()


def test_percentiles_follow_the_scores_across_their_range(model):
    scores = score_users(model, USERS).sort_values("mbti_t")["mbti_t_percentile"]
    assert scores.is_monotonic_increasing and 0 <= scores.min() < 20 and 80 < scores.max() <= 100


def test_a_population_share_shifts_the_odds_by_bayes_rule(model):
    plain = score_users(model, USERS[:4])
    shifted = score_users(scoring_with(model, population={"mbti_e": 0.9}), USERS[:4])
    expected = logit(0.9) - logit(model.description.traits[0].mean)
    np.testing.assert_allclose(logit(shifted["mbti_e"]) - logit(plain["mbti_e"]), expected)
    assert shifted[["mbti_t", "mbti_e_percentile"]].equals(plain[["mbti_t", "mbti_e_percentile"]])
    with pytest.raises(TraitscopeError, match="mbti_e, mbti_t"):
        scoring_with(model, population={"mbti_x": 0.5})


def test_scoring_cannot_change_the_masking(model):
    asked = DenSettings(masking="none", min_words=7)
    description, ignored = model.description.for_scoring(asked, EncoderSettings())
    assert (description.den.masking, description.den.min_words) == ("strict", 7)
    assert ignored == ["den.masking"]


def test_a_saved_model_scores_the_same(model, tmp_path):
    model.save(tmp_path)
    assert {file.suffix for file in tmp_path.rglob("*.*")} == {".json", ".safetensors"}
    loaded = DenModel.load(tmp_path)
    pd.testing.assert_frame_equal(score_users(loaded, USERS[:5]), score_users(model, USERS[:5]))


def test_a_damaged_model_is_explained(model, tmp_path):
    model.save(tmp_path)
    (tmp_path / "tables.safetensors").write_bytes(b"cut")
    with pytest.raises(TraitscopeError, match="not a whole"):
        DenModel.load(tmp_path)


def test_every_post_counts_up_to_the_bound():
    starter, rng = DenModel.load(STARTER_MODEL), np.random.default_rng(0)
    posts = list(dict.fromkeys(posts_of(rng, {"mbti_e": 0, "mbti_t": 0}, 7000)))
    samples = [sample_of(own, starter.description.den.max_posts) for own in (posts[:900], posts)]
    some, most = (graph for group in starter.builder.build(samples) for _, graph in group)
    assert set(some.texts) == set(posts[:900]) and len(most.texts) == 5000 < len(posts)
    assert np.isfinite(starter.score_graphs([most])).all()


@pytest.mark.parametrize("name", STARTERS)
def test_a_starter_is_small_and_its_scores_ignore_the_batch(name):
    assert sum(file.stat().st_size for file in STARTERS[name].iterdir()) < 10_000_000
    encoder = DenDescription.load(STARTERS[name]).encoder
    assert encoder.name == BUNDLED or len(encoder.revision) == 40
    starter = DenModel.load(STARTERS[name])
    expected = (
        "big5_o big5_c big5_e big5_a big5_n" if "big5" in name else "mbti_e mbti_n mbti_t mbti_j"
    )
    assert starter.traits == expected.split()
    together = score_users(starter, USERS[:12])[starter.traits]
    alone = pd.concat([score_users(starter, [posts])[starter.traits] for posts in USERS[:4]])
    np.testing.assert_allclose(alone, together[:4], atol=1e-3)
    assert together.std().max() > 0.01 if "big5" in name else together["mbti_t"].std() > 0.02


def test_scoring_loads_no_library_that_only_training_needs():
    script = (
        "import sys; from traitscope.den.model import DenModel\n"
        "from traitscope.den.starter import STARTER_MODEL\n"
        "from traitscope.den.sample import sample_of\n"
        "model = DenModel.load(STARTER_MODEL)\n"
        f"assert model.score_samples([sample_of({USERS[0]}, 100)]).status[0] == 'ok'\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    slow = {"sklearn", "torch._dynamo", "transformers", "torch_geometric", "scipy.stats"}
    assert not {*slow, "huggingface_hub"} & set(loaded)
