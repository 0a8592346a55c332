import numpy as np
import pyarrow as pa
import pytest

from slda_support import (
    FILLER,
    PLANTED,
    design_and_shards,
    fit_texts,
    planted_posts,
    run_here,
    score_texts,
    write_planted_seeds,
)
from traitscope.scorers.topics.scorer import Topics
from traitscope.settings.loading import load_settings
from traitscope.settings.slda import SldaSettings
from traitscope.slda.documents import Documents
from traitscope.slda.inference import completion_log_likelihood
from traitscope.slda.priors import priors_and_start
from traitscope.slda.rounds import rounds, sampling_of
from traitscope.slda.shards import read_arrays
from traitscope.store.location import Location

TEXTS, _ = planted_posts(1500)


@pytest.fixture(params=[None, "paper"], ids=["default", "paper"])
def settings(request, tmp_path):
    own = {"slda.seeds": write_planted_seeds(tmp_path), "slda.seeds_per_topic": 0}
    return load_settings(request.param, flags=own).slda


def changed(settings, **changes):
    return settings.model_copy(update=changes)


@pytest.mark.parametrize("shards", [1, 5])
def test_it_recovers_planted_topics_and_keeps_them_over_many_sweeps(settings, shards, tmp_path):
    settings = changed(settings, shards=shards, tolerance=0, max_rounds=60)
    model = fit_texts(TEXTS, settings, tmp_path)

    for topic, words in PLANTED.items():
        assert set(model.fit["topics"][topic]["top_words"][:8]) == set(words)
        unseeded = " ".join(words[2:])
        assert score_texts(model, [unseeded]).topic_label[0] == topic
    texts, topics = planted_posts(200, seed=1)
    assert list(score_texts(model, texts).topic_label) == topics


def test_counts_equal_the_assignments_after_every_round(settings, tmp_path):
    settings = changed(settings, shards=3, chains=2, tolerance=0, max_rounds=4)
    design, shards = design_and_shards(TEXTS, settings, tmp_path)
    priors, start = priors_and_start(design, shards, settings)
    sampling = sampling_of(shards, priors, settings, Location.of(tmp_path))

    for number, progress in enumerate(rounds(shards, sampling, start)):
        expected = np.zeros_like(progress.counts)
        for shard in range(3):
            terms = read_arrays(shards.folder / f"{shard}.npz")["terms"]
            for chain, states in enumerate(
                read_arrays(sampling.states_file(number, shard))["states"]
            ):
                coins, topics = np.divmod(states, len(priors.alpha))
                np.add.at(
                    expected[chain], (np.where(coins, priors.seed_row[terms], terms), topics), 1
                )
        assert np.array_equal(progress.counts, expected)
        assert np.array_equal(priors.by_term(expected[0]).sum(axis=1), design.counts)
    assert number == 4


def test_all_shards_start_a_word_leaning_to_the_same_free_topics(settings, tmp_path):
    settings = changed(settings, shards=2, unseeded_topics=6)
    design, shards = design_and_shards(TEXTS, settings, tmp_path)
    priors, start = priors_and_start(design, shards, settings)
    sampling, free = sampling_of(shards, priors, settings, Location.of(tmp_path)), []
    for shard in range(2):
        posts = Documents(*read_arrays(shards.folder / f"{shard}.npz").values())
        counts = sampling.first_round(start, shard, posts)[0][:, -5:]
        free.append((counts - counts.mean(axis=1, keepdims=True)).ravel())
    assert np.corrcoef(free)[0, 1] > 0.8


def test_retried_and_reordered_tasks_change_nothing(settings, tmp_path):
    def erratic(task, number):
        task(0)
        return sum(task(index) for index in reversed(range(number)))

    settings = changed(settings, shards=3)
    calm = fit_texts(TEXTS, settings, tmp_path / "calm")
    assert np.array_equal(calm.phi, fit_texts(TEXTS, settings, tmp_path / "erratic", erratic).phi)
    other = fit_texts(TEXTS, changed(settings, seed=1), tmp_path / "calm")
    assert not np.array_equal(calm.phi, other.phi)


def test_a_killed_fit_resumes_to_the_identical_result(settings, tmp_path):
    settings = changed(settings, shards=3, tolerance=0, max_rounds=6)
    calls = []

    def dying(task, number):
        calls.append(number)
        if len(calls) == 7:
            task(0)
            raise KeyboardInterrupt
        return run_here(task, number)

    with pytest.raises(KeyboardInterrupt):
        fit_texts(TEXTS, settings, tmp_path / "killed", dying)
    resumed = fit_texts(TEXTS, settings, tmp_path / "killed", dying)

    whole = fit_texts(TEXTS, settings, tmp_path / "whole")
    assert np.array_equal(resumed.phi, whole.phi)
    assert resumed.fit == whole.fit
    # The passes for the priors again, and of the six rounds only those that had not ended.
    passes = 4 if settings.prior_weight else 2
    assert len(calls) == 7 + passes + 6 - (7 - passes - 2)


def test_a_checkpoint_of_another_corpus_is_not_resumed(settings, tmp_path):
    fit_texts(TEXTS, settings, tmp_path / "used")
    reordered = TEXTS[::-1]
    again = fit_texts(reordered, settings, tmp_path / "used")
    assert np.array_equal(again.phi, fit_texts(reordered, settings, tmp_path / "fresh").phi)


def test_it_stops_when_the_likelihood_is_flat(settings, tmp_path):
    fit = fit_texts(TEXTS, settings, tmp_path).fit
    assert fit["converged"]
    assert 8 <= len(fit["log_likelihoods"]) < settings.max_rounds
    assert not fit_texts(TEXTS, changed(settings, max_rounds=2), tmp_path).fit["converged"]


def test_chains_are_averaged_and_their_agreement_is_reported(settings, tmp_path):
    model = fit_texts(TEXTS, changed(settings, chains=3), tmp_path)
    assert model.counts.sum() == pytest.approx(9 * len(TEXTS))
    assert 0.8 < model.fit["chain_agreement"] < 1


def test_held_out_perplexity_is_near_that_of_the_true_model(settings, tmp_path):
    model = fit_texts(TEXTS, settings, tmp_path)
    held_out = model.vocabulary.encode(pa.array(planted_posts(300, seed=1)[0]))
    likelihood, tokens = completion_log_likelihood(held_out, model.phi, model.alpha)
    # Three of the four scored tokens are one of 8 topic words, and one is one of 8 fillers.
    best = 8 / (0.75**0.75 * 0.25**0.25)
    assert tokens == 4 * 300
    assert best < np.exp(-likelihood / tokens) < 1.4 * best


def test_users_are_told_about_their_seeds(tmp_path):
    seeds = tmp_path / "seeds.json"
    seeds.write_text('{"Food & Drink": ["Pizza", "soup", "sushi"]}')
    settings = SldaSettings(seeds=str(seeds), unseeded_topics=3)
    model = fit_texts(planted_posts(3000)[0], settings, tmp_path)

    topic = model.fit["topics"]["food_drink"]
    assert Topics.of(model).share_columns == ["topic_food_drink"]
    assert topic["missing_seeds"] == ["sushi"]
    assert topic["common_seeds"] == ["pizza", "soup"]
    assert set(topic["suggested_seeds"]) == set(PLANTED["food"][2:])
    assert list(model.fit["topics"]) == ["food_drink", "neutral", "subject_01", "subject_02"]
    assert score_texts(model, [" ".join(FILLER)]).topic_label[0] is None


def test_the_vocabulary_is_capped_but_keeps_the_seeds(settings, tmp_path):
    design, _ = design_and_shards(TEXTS, changed(settings, max_terms=4), tmp_path)
    uncapped, _ = design_and_shards(TEXTS, settings, tmp_path)
    assert len(set(FILLER) & set(design.words)) <= 4 < len(set(FILLER) & set(uncapped.words))
    if settings.shares == "theta":
        assert 6 <= len(design.words) <= 4 + 6
    assert {"pizza", "soup", "football", "tennis", "planet", "rocket"} <= set(design.words)
