"""What every Scorer must do. A new built-in one is added to `CASES`."""

import json
import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import traitscope
from conftest import DEMO
from scorers.own import Letters, Stops, Surplus, Variety
from traitscope.api.workspace import working
from traitscope.pipeline.distributed import scored_rows, state_rows, user_rows
from traitscope.pipeline.scoring import Scoring
from traitscope.report.page import read_figures
from traitscope.scorers.base import Request
from traitscope.scorers.registry import BUILT_IN, requested_scorers
from traitscope.settings.loading import settings_of
from traitscope.store.schema import POSTS
from traitscope.tracking.registry import ResolvedModel

SEEDS = {"food": ["soup", "bread", "recipe"], "bikes": ["bike", "wheel", "gravel"]}
SETTINGS = {
    "score.window": "quarter",
    "score.categories": True,
    "input.settle_seconds": 0,
    "encoder.precision": "fp32",
    "den.min_words": 60,
    "slda.max_rounds": 2,
    "output.text": True,
}
# Each case's run, its scorer's name, and how far rounding may move its scores.
CASES = {
    "pen": ("all", "slda", 0),
    "own topics": ("seeded", "slda", 0),
    "den": ("all", "den", 1e-3),
    "categories": ("all", "categories", 0),
    "a mean of posts": ("all", "stops", 0),
    "counts of text": ("all", "letters", 0),
    "a sample of texts": ("all", "variety", 0),
}


@dataclass
class Runs:
    """The same posts in one run and over two nights, and the scorers of both."""

    once: traitscope.Results
    nights: traitscope.Results
    scorers: dict


def run_both_ways(folder, options, more_settings):
    """The second night deletes posts of the first, whose dump has left the inbox by then."""
    lines = DEMO.read_text().splitlines(keepends=True)
    deletions = [
        json.dumps({**json.loads(line), "body": "[deleted]"}) + "\n" for line in lines[:40:8]
    ]
    first, second = "".join(lines[::2]), "".join([*lines[1::2], *deletions])
    (folder / "all.jsonl").write_text(first + second)
    options = options | {"settings": SETTINGS | more_settings}
    once = traitscope.score(folder / "all.jsonl", folder / "once", **options)
    (inbox := folder / "inbox").mkdir()
    for name, content in {"1.jsonl": first, "2.jsonl": second}.items():
        (inbox / name).write_text(content)
        nights = traitscope.score(
            inbox, folder / "nights", incremental=True, topics=once, **options
        )
        (inbox / name).unlink()
    chosen = settings_of(None, options["settings"])
    request = Request(chosen, folder, print, topics=str(folder / "once"), only=options.get("only"))
    scorers = requested_scorers(request, options.get("scorers", ()))
    return Runs(once, nights, {scorer.name: scorer for scorer in scorers})


@pytest.fixture(scope="module")
def runs(spark, tmp_path_factory):
    seeds = tmp_path_factory.mktemp("seeds") / "seeds.json"
    seeds.write_text(json.dumps(SEEDS))
    ways = {
        "all": ({"scorers": [Stops, Letters, Variety]}, {}),
        "seeded": ({"only": "pen"}, {"slda.seeds": seeds, "score.window": "week"}),
    }
    return {name: run_both_ways(tmp_path_factory.mktemp(name), *way) for name, way in ways.items()}


@dataclass
class Case:
    runs: Runs
    scorer: traitscope.Scorer
    tolerance: float

    @property
    def posts(self):
        """Those of a few users, of whom one writes no English and one very little."""
        posts = self.runs.once.posts[POSTS.names]
        foreign = posts.groupby("user_id").is_english.mean().idxmin()
        return posts[posts.user_id.isin([foreign, *sorted(set(posts.user_id))[::9]])]

    def rows_here(self, batches, scorer=None):
        scoring = Scoring([scorer or self.scorer])
        parts = (pa.RecordBatch.from_pandas(batch, POSTS, False) for batch in batches)
        states = scoring.merge(scoring.states_of(scoring.score_posts(part)) for part in parts)
        states = states.to_arrow().to_pandas()
        return scoring.finish(states, self.scorer.table).assign(user_id=states.user_id)

    def assert_same(self, found, expected, key=("user_id",)):
        # A percentile jumps where its norms lie close together.
        names = [n for n in self.scorer.user_schema.names if not n.endswith("_percentile")]
        found, expected = (
            rows.set_index(list(key)).sort_index()[names] for rows in (found, expected)
        )
        assert found.notna().any(axis=None)
        how = {"atol": self.tolerance} if self.tolerance else {"check_exact": True}
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, **how)

    def as_stored(self, rows):
        stored = self.runs.once.to_pandas(self.scorer.table)
        return stored[stored.user_id.isin(rows.user_id)]


@pytest.fixture(scope="module", params=CASES)
def case(request, runs):
    run, name, tolerance = CASES[request.param]
    return Case(runs[run], runs[run].scorers[name], tolerance)


def test_every_built_in_scorer_is_a_case():
    assert set(BUILT_IN) <= {name for _, name, _ in CASES.values()}


@pytest.mark.parametrize(("seed", "parts"), [(0, 1), (1, 3), (2, 60)])
def test_batches_of_any_order_and_size_give_the_same_rows(case, seed, parts):
    posts = case.posts.sample(frac=1, random_state=seed)
    cuts = np.sort(np.random.default_rng(seed).integers(len(posts), size=parts - 1))
    rows = case.rows_here(posts.iloc[rows] for rows in np.split(np.arange(len(posts)), cuts))
    case.assert_same(rows, case.as_stored(rows))


def test_two_nights_equal_one_run(case):
    once, nights, table = case.runs.once, case.runs.nights, case.scorer.table
    assert nights.manifest["incremental"]["posts"] == len(once.posts) < 624
    case.assert_same(nights.to_pandas(table), once.to_pandas(table))
    if table == "users":
        case.assert_same(nights.periods, once.periods, ["user_id", "period"])
    scored = (
        r.posts.set_index("post_id").sort_index()[case.scorer.post_schema.names]
        for r in (nights, once)
    )
    pd.testing.assert_frame_equal(*scored, check_exact=True)


def test_a_period_is_scored_as_a_user_with_only_those_posts(case):
    if case.scorer.table != "users":
        pytest.skip("only the users table has periods")
    periods = case.runs.once.periods.dropna(subset=case.scorer.user_schema.names[0])
    _, start, end = periods[["period", "period_start", "period_end"]].value_counts().idxmax()
    posts, periods = case.runs.once.posts[POSTS.names], case.runs.once.periods
    within = posts[posts.created_at.between(start, end, "left")]
    case.assert_same(case.rows_here([within]), periods[periods.period_start == start])


def test_it_scores_alike_when_saved_and_loaded(case, tmp_path):
    case.scorer.save(tmp_path / "saved")
    loaded = case.scorer.load(ResolvedModel.of_folder(tmp_path / "saved", "a copy"))
    assert (loaded.name, loaded.user_schema) == (case.scorer.name, case.scorer.user_schema)
    loaded = loaded.with_settings(Request(settings_of(None, SETTINGS), tmp_path, print))
    case.assert_same(case.rows_here([case.posts], loaded), case.rows_here([case.posts]))


def test_spark_equals_pandas(case, spark):
    scoring, table = Scoring([case.scorer]), case.scorer.table
    texts = case.posts.groupby("user_id").text.agg(list)
    rows = spark.createDataFrame(case.posts).repartition(3)
    with working(settings_of(None, SETTINGS), spark) as space:
        placed = Scoring([case.scorer.on_executors(space)])
    on_spark = user_rows(placed, state_rows(placed, rows), table).toPandas()
    case.assert_same(on_spark, scoring.users_here(list(texts), table).assign(user_id=texts.index))
    if names := scoring.post_schema.names:
        scored = scored_rows(placed, rows).toPandas()
        pd.testing.assert_frame_equal(scored[names], scoring.posts_here(list(scored.text)))


def test_its_scores_reach_the_manifest_and_the_report(case):
    entry, page = case.runs.once.manifest["models"][case.scorer.name], case.runs.once.report.html
    assert entry["version"] == case.scorer.version
    assert [*entry["post_scores"], *entry["traits"]] == [
        *case.scorer.post_scores,
        *case.scorer.traits,
    ]
    if case.scorer.table == "users":
        assert f"{case.scorer.title}: all users" in page


def test_a_mean_and_a_rate_are_what_pandas_makes_of_the_posts(runs):
    posts, users = runs["all"].once.posts, runs["all"].once.users.set_index("user_id").sort_index()
    english = posts[posts.is_english]
    stops = english.text.str.count(r"\.").groupby(english.user_id).mean()
    np.testing.assert_allclose(users.stops, stops.reindex(users.index))
    joined = posts.groupby("user_id").text.sum()
    np.testing.assert_allclose(users.e_rate, joined.str.count("e") / joined.str.len())


def test_an_own_score_is_explained_and_compared(runs):
    results = runs["all"].once
    asked = {"explain.traits": ["stops", "e_rate"], "explain.top": 1}
    stops, e_rate = traitscope.explain(
        results, "demo_user_05", scorers=[Stops, Letters], settings=asked
    ).scores
    own = results.posts.query("user_id == 'demo_user_05'").set_index("post_id")
    assert stops.posts[0].effect == pytest.approx(
        own.stops.mean() - own.stops.drop(stops.posts[0].post_id).mean()
    )
    assert stops.posts[0].effect > 0 and "e" in e_rate.words[0].name
    with pytest.raises(traitscope.TraitscopeError, match="--scorer"):
        traitscope.explain(results, "demo_user_05", settings=asked)
    measures = set(traitscope.compare(results, a="community=books,cycling").table.measure)
    assert measures >= {"stops", "e_rate", "distinct_words"}
    assert "stops_distributions" in read_figures(results)
    with pytest.raises(traitscope.TraitscopeError, match=r"no column stop\. It has: .*stops"):
        results.to_pandas("users", ["stop"])


def test_a_scorer_that_is_fitted_keeps_the_first_nights_fit(spark, tmp_path):
    options = {"only": "pen", "incremental": True, "settings": {"input.settle_seconds": 0}}
    for night, text in enumerate(["one two three four", "one two"]):
        (tmp_path / f"{night}.csv").write_text(f"user_id,text\nuser{night},{text}\n")
        results = traitscope.score(
            tmp_path / "*.csv", tmp_path / "out", scorers=[Surplus], **options
        )
    assert results.users.sort_values("user_id").surplus.tolist() == [0, -2]
    (tmp_path / "2.csv").write_text("user_id,text\nuser2,one\n")
    with pytest.raises(traitscope.TraitscopeError, match="differ in the scorer surplus"):
        traitscope.score(tmp_path / "*.csv", tmp_path / "out", **options)


class SampledSurplus(Surplus):
    post_scores, traits, sample_size = (), ("surplus",), 3

    def finish(self, users):
        return {"surplus": users["n_words"] - self.mean}


def test_a_backfill_keeps_the_fit_of_a_scorer_of_users(spark, tmp_path):
    options = {"only": "pen", "incremental": True, "settings": {"input.settle_seconds": 0}}
    options["scorers"] = [SampledSurplus]
    for night, text in enumerate(["one two three four", "one two", "one"]):
        (tmp_path / f"{night}.csv").write_text(f"user_id,text\nuser{night},{text}\n")
        results = traitscope.score(
            tmp_path / "*.csv", tmp_path / "out", backfill=night == 1, **options
        )
    assert results.users.sort_values("user_id").surplus.tolist() == [0, -2, -3]


def test_an_option_that_has_no_effect_is_named(runs, tmp_path):
    def notes(changes=None, **choices):
        said = []
        requested_scorers(Request(settings_of(None, changes), tmp_path, said.append, **choices))
        return " ".join(said)

    topics = os.fspath(runs["all"].once)
    assert "no effect: slda.refine." in notes({"slda.refine": True, "slda.seed": 0}, topics=topics)
    assert "--topics has no effect" in notes(topics=topics, only="den")
    assert "--model has no effect" in notes(model="any", only="pen")
    assert notes(topics=topics) == ""


class Clashing(Stops):
    post_scores = ("N_Words",)


class Forgetful(Stops):
    def score_posts(self, posts):
        return {"stop": [0] * len(posts)}


class Broken(Stops):
    def score_posts(self, posts):
        return {"stops": posts["text"].str.count(".")}


class Secretive(Letters):
    counts_text = False


class CommaLacking(Stops):
    post_scores = "stops"


class Miscounting(Letters):
    def count(self, posts):
        return {"e": [0] * len(posts)}


class Huge(Stops):
    def score_posts(self, posts):
        return {"stops": [6e11] * len(posts)}


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (Clashing, "Two columns would be called n_words"),
        (Forgetful, "did not give its column stops"),
        (Broken, r"test_contract.py, line \d+: AttributeError"),
        (Secretive, "needs `counts_text = True`"),
        (CommaLacking, r'must be a list: \["stops"\]'),
        (Miscounting, "a column for each of its 2 `sums`"),
        (Huge, "Scale them down"),
        ("nowhere.py:Stops", "Cannot load the scorer"),
        ("scorers.own:np", "no subclass of traitscope.Scorer"),
    ],
)
def test_a_mistake_in_a_scorer_shows_before_spark_starts(scorer, message, tmp_path, monkeypatch):
    monkeypatch.delattr("traitscope.pipeline.run.spark_session")
    with pytest.raises(traitscope.TraitscopeError, match=message):
        traitscope.score(DEMO, tmp_path / "out", only="pen", scorers=[scorer])
