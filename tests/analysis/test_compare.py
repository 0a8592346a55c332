import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.made_up_results import write_results

PEN = {
    "title": "PEN",
    "version": "one",
    "chosen_by": "--topics",
    "post_scores": ["pen_neuroticism"],
}
DEN = {
    "title": "DEN",
    "version": "new",
    "chosen_by": "--model and den.population",
    "traits": ["mbti_e"],
    "min_words": 100,
}
MODELS = {"slda": PEN}


@pytest.fixture(scope="module")
def made_up():
    """Sixty users with unequal numbers of posts. The first forty write in both years."""
    rng = np.random.default_rng(0)
    rows = [
        (f"U{user}", ["Cats", "dogs", None][user % 3], f"{year}-12-31 23:59:59", rng.beta(2, 5))
        for user in range(60)
        for year in (2023, 2024)[user >= 40 :]
        for _ in range(1 + user % 7)
    ]
    posts = pd.DataFrame(rows, columns=["user_id", "community", "created_at", "pen_neuroticism"])
    times = pd.to_datetime(posts.created_at, utc=True)
    return posts.assign(platform="reddit", is_english=True, n_words=9, created_at=times)


@pytest.fixture
def folder(made_up, tmp_path):
    return write_results(tmp_path / "out", MODELS, posts=made_up)


@pytest.fixture
def compared(ask, tmp_path):
    def run(*arguments):
        ask("compare", *arguments, "--csv", tmp_path / "table.csv")
        return pd.read_csv(tmp_path / "table.csv", index_col="measure")

    return run


def means(posts):
    return posts.groupby("user_id").pen_neuroticism.mean()


def test_a_community_against_the_rest_counts_each_user_once(made_up, folder, compared):
    row = compared(folder, "--a", "community=r/cats").loc["pen_neuroticism"]
    is_cats = made_up.community == "Cats"
    welch = stats.ttest_ind(means(made_up[~is_cats]), means(made_up[is_cats]), equal_var=False)
    assert (row.users_a, row.users_b, row.users_both) == (20, 40, 0)
    assert (row.difference_low, row.difference_high, row.p) == pytest.approx(
        (*welch.confidence_interval(), welch.pvalue)
    )


def test_periods_pair_the_users_who_are_in_both(made_up, folder, compared, ask):
    sides = folder, "--a", "period=..2023-12-31", "--b", "period=2024-Q4"
    assert "40 of 60 users are on both sides" in ask("compare", *sides)
    row = compared(*sides, "--paired").loc["pen_neuroticism"]
    before, after = (means(posts) for _, posts in made_up.groupby(made_up.created_at.dt.year))
    assert row.p == pytest.approx(stats.ttest_rel(after[before.index], before).pvalue)


def test_a_list_of_users_and_conditions_that_narrow_it(folder, compared, tmp_path):
    (tmp_path / "list").write_text("\n".join(f"u/u{user}" for user in range(45)))
    side = "--a", f"users={tmp_path / 'list'}", "--a", "community=cats,dogs"
    assert compared(folder, *side).users_a.item() == 30
    expected = sum(user % 3 < 2 and (1 + user % 7) * (1 + (user < 40)) > 4 for user in range(45))
    assert compared(folder, *side, "--min-posts", 5).users_a.item() == expected


def test_two_folders_compare_only_under_one_model(made_up, folder, compared, ask, tmp_path):
    raised = made_up.assign(pen_neuroticism=made_up.pen_neuroticism + 0.1)
    row = compared(folder, write_results(tmp_path / "same", MODELS, posts=raised)).iloc[0]
    assert (row.users_both, row.difference_low) == pytest.approx((60, 0.1))
    other = write_results(tmp_path / "other", {"slda": PEN | {"version": "two"}}, posts=raised)
    assert "same --topics" in ask("compare", folder, other, fails=True)


def test_rates_weigh_posts_by_their_words_and_compare_under_one_instrument(
    made_up, compared, ask, tmp_path
):
    def folder(name, words, **changes):
        own = {
            "version": name,
            "weighs_by_words": True,
            "instrument": "pen-1",
            "instrument_digest": "a",
        }
        return write_results(
            tmp_path / name, {"slda": PEN | own | changes}, posts=made_up.assign(n_words=words)
        )

    words = np.arange(len(made_up)) % 11 * (made_up.user_id != "U0")
    short, long = folder("short", words), folder("long", 900)
    rates = (made_up.pen_neuroticism * words).groupby(made_up.user_id).sum() / words.groupby(
        made_up.user_id
    ).sum()
    row = compared(short, long).loc["pen_neuroticism"]
    assert (row.users_a, row.mean_a, row.mean_b) == pytest.approx(
        (rates.count(), rates.mean(), means(made_up).mean())
    )
    said = " ".join(ask("compare", short, long).split())
    assert "makes g smaller" in said and "length" not in said
    assert "makes g smaller" not in " ".join(ask("compare", long, long).split())
    for name, changes in {
        "rebuilt": {"instrument_digest": "b"},
        "fit": {"instrument_digest": None},
    }.items():
        said = ask("compare", long, folder(name, 900, **changes), fails=True)
        assert "scored by pen-1 (a) and B by" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "second folder"),
        ("--a community=mice", "has 0 users"),
        ("--a community=cats --min-posts 11", "A group needs 10"),
        ("--a community=cats --paired", "0 users are on both sides"),
        ("--a subreddit=cats", "Write a side as"),
        ("--a period=2024", "other period"),
        ("--a period=2024-13 --b period=2023", "2024-13 is not a period"),
        ("--a period=2024..2023 --b period=2023", "ends before it starts"),
        ("--a community=cats --categories", "`score --categories` writes it"),
    ],
)
def test_what_cannot_be_compared_is_refused(arguments, message, folder, ask):
    assert message in ask("compare", folder, *arguments.split(), fails=True)


def test_den_is_compared_by_whole_windows(scored, compared, ask):
    table = compared(scored.folder, "--a", "period=2024-Q1", "--b", "period=2024-04..", "--paired")
    scores = scored.table("periods").pivot(index="user_id", columns="period", values="mbti_t")
    both = scores[["2024-Q1", "2024-Q2"]].dropna()
    assert table.p["mbti_t"] == pytest.approx(stats.ttest_rel(*both.T.to_numpy()).pvalue)
    assert table.p_holm.min() == pytest.approx(min(1, 8 * table.p.min()))
    said = ask("compare", scored.folder, "--a", "period=2024-01", "--b", "period=2024-Q2")
    assert "DEN is left out" in said and "mbti_t" not in said


def test_groups_are_compared_by_their_users_scores_and_rates(scored, posts, compared):
    table = compared(scored.folder, "--a", "community=books,cycling", "--categories")
    members = posts.user_id[posts.community.isin(["books", "cycling"])]
    for name, column in [("users", "mbti_e"), ("categories", "sadness")]:
        values = scored.table(name).set_index("user_id")[column]
        assert table.mean_a[column] == pytest.approx(values[members.unique()].mean())


def test_probabilities_for_other_populations_are_not_compared(made_up, ask, compared, tmp_path):
    users = made_up.groupby(["platform", "user_id"], as_index=False).first()
    users = users.assign(status="ok", mbti_e=users.pen_neuroticism, den_version="new")

    def run(name, **den):
        models = MODELS | {"den": DEN | den}
        return write_results(tmp_path / name, models, posts=made_up, users=users)

    usual, shifted = run("usual"), run("shifted", scale={"mbti_e": 0.5})
    assert "mbti_e" not in compared(usual, shifted).index
    assert "den.population" in ask("compare", usual, shifted)
    assert "differ in den.min_words" in ask("compare", usual, run("short", min_words=50))


def test_a_study_that_names_no_model_compares_within_itself(made_up, compared, ask, tmp_path):
    def study_of_format_1(name):
        file = write_results(tmp_path / name, posts=made_up) / "manifest.json"
        fields = json.loads(file.read_text()) | {"format_version": 1, "command": "study"}
        file.write_text(json.dumps(fields))
        return file.parent

    study = study_of_format_1("study")
    assert compared(study, "--a", "community=cats").users_a.item() == 20
    assert "different models" in ask("compare", study, study_of_format_1("other"), fails=True)


def test_sides_whose_posts_differ_in_length_are_warned_of(made_up, folder, ask, tmp_path):
    assert "longer post" not in ask("compare", folder, "--a", "community=cats")
    longer = made_up.assign(n_words=made_up.n_words.mask(made_up.community == "Cats", 40))
    uneven = write_results(tmp_path / "uneven", MODELS, posts=longer)
    assert "40 words in A and 9 in B" in ask("compare", uneven, "--a", "community=cats")


def test_uneven_text_and_mixed_models_are_warned_of(made_up, ask, tmp_path):
    users = made_up.groupby(["platform", "user_id"], as_index=False).first()
    users = users.assign(status="ok", mbti_e=users.pen_neuroticism, den_version="new")
    models = MODELS | {"den": DEN}

    def said(name, rows):
        folder = write_results(tmp_path / name, models, posts=made_up, users=rows)
        return ask("compare", folder, "--a", "community=cats")

    even = said("even", users)
    assert "in all communities" in even
    assert "words in A" not in even and "earlier model" not in even
    users.loc[users.community == "Cats", ["n_words", "den_version"]] = 900, "old"
    uneven = said("uneven", users)
    assert "900 words in A and 9 in B" in uneven and "earlier model" in uneven
