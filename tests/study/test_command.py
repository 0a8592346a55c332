import random
import sys

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from traitscope import compare
from traitscope.pipeline.study_samples import halved_posts, sample_posts

QUICK = ["study.folds=2", "study.trees=2", "study.seed_counts=10", "study.min_user_words=20"]
QUICK = [word for setting in QUICK for word in ("--set", setting)]
MOODS = {
    "extraversion": ["happy", "wonderful", "glad", "excited", "beautiful"],
    "neuroticism": ["sad", "afraid", "anxious", "hopeless", "upset"],
    "psychoticism": ["damn", "bastard", "bullshit", "asshole", "wtf"],
}
# Swearing is hostile only if it is aimed at someone.
FRAMES = dict.fromkeys(MOODS, "I think the {0} was so {2} and the {1} is {3}") | {
    "psychoticism": "Shut up about the {0} and the {1}, you worthless {2} {3}"
}
THINGS = ["weather", "garden", "kitchen", "morning", "train", "office", "dinner", "window"]


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    """Made-up users who mostly write in one mood, which their Big Five labels give away."""
    rng, rows = random.Random(0), []
    for user in range(45):
        own = list(MOODS)[user % 3]
        labels = {"cEXT": own == "extraversion", "cNEU": own == "neuroticism"}
        labels["cAGR"] = own != "psychoticism"
        for _ in range(6):
            mood = own if rng.random() < 0.85 else rng.choice(list(MOODS))
            words = rng.sample(MOODS[mood], 2)
            text = FRAMES[mood].format(*rng.sample(THINGS, 2), *words)
            rows.append({"user_id": f"writer{user}", "text": text, **labels})
    path = tmp_path_factory.mktemp("dump") / "posts.csv"
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def study(traitscope, dump):
    return traitscope("study", dump, *QUICK)


def rows(result, name):
    return pd.read_csv(result.folder / f"{name}.csv")


def test_every_model_is_compared_in_both_distributions(study):
    compared = rows(study, "comparison").set_index(["distribution", "model", "seeds"])

    assert set(compared.index) == {
        (distribution, model, seeds)
        for distribution in ("multiclass", "one_vs_all")
        for models, counts in [
            (["SLDA", "guided NMF"], ["all", "10"]),
            (["LDA", "NMF", "LSA", "word frequencies", "random words"], ["none"]),
        ]
        for model in models
        for seeds in counts
    }
    assert compared[["c_v", "npmi", "umass"]].notna().all(axis=None)
    unmeasured = compared[compared.perplexity.isna()].index.get_level_values("model")
    assert set(unmeasured) == {"LSA", "random words"}


def test_the_exported_corpus_is_that_of_fit_topics(study, traitscope, dump):
    def posts(result):
        return result.table("posts").sort_values("post_id", ignore_index=True)

    without_subjects = traitscope("fit-topics", dump, "--set=slda.unseeded_topics=1")
    pd.testing.assert_frame_equal(posts(study), posts(without_subjects))
    against_rest = study.table("posts_one_vs_all").pen_label.value_counts().to_dict()
    counted = rows(study, "labels").query("distribution == 'one_vs_all' and posts > 0")
    assert against_rest == dict(zip(counted.label, counted.posts, strict=True))
    assert set(against_rest) == {"psychoticism", "not_psychoticism"}


def test_groups_of_a_studys_users_can_be_compared(study, tmp_path):
    (tmp_path / "glad.txt").write_text("".join(f"writer{user}\n" for user in range(0, 45, 3)))

    table = compare(study.folder, a=f"users={tmp_path / 'glad.txt'}").table.set_index("measure")

    assert set(table.index) == {*(f"pen_{mood}" for mood in MOODS), "profanity"}
    assert table.users_a["pen_extraversion"] == 15 and table.difference_high["pen_extraversion"] < 0


def test_the_cross_check_is_the_correlation_of_users_posts_with_their_labels(study, dump):
    posts = study.table("posts").assign(label_rate=lambda posts: posts.pen_label == "psychoticism")
    posts["weight"] = posts.n_words / posts.groupby("user_id").n_words.transform("mean")
    posts["share"] = posts.pen_psychoticism * posts.weight
    users = posts.groupby("user_id")[["share", "label_rate"]].mean()
    agreeable = pd.read_csv(dump).groupby("user_id").cAGR.first()

    found = rows(study, "cross_check").query(
        "distribution == 'multiclass' and topic == 'psychoticism' and trait == 'big5_a'"
    )

    np.testing.assert_allclose(found.r, users.corrwith(agreeable), atol=1e-5)
    assert (found.r_high < -0.8).all()


def test_consistent_users_are_reliable_and_labels_group_like_posts(study):
    assert (rows(study, "reliability").reliability > 0.8).all()
    cosines = rows(study, "similarity").query("distribution == 'multiclass'")
    within = cosines.label == cosines.other_label
    assert cosines[within].words_cosine.min() > cosines[~within].words_cosine.max()


def test_the_page_and_mlflow_hold_the_results_and_no_post_or_name(study, dump):
    run_id, text = study.manifest["mlflow"]["run_id"], (study.folder / "study.md").read_text()
    files = [*study.folder.glob("*.csv"), study.folder / "study.md"]
    figure = "comparison.multiclass.SLDA.all.npmi"

    assert "measure how learnable the labels are" in text
    assert {item.path for item in MlflowClient().list_artifacts(run_id)} == {f.name for f in files}
    assert MlflowClient().get_run(run_id).data.metrics[figure] == pytest.approx(
        rows(study, "comparison").npmi[0], abs=1e-6
    )
    everything = "".join(file.read_text() for file in [*files, study.folder / "manifest.json"])
    assert not any(secret in everything for secret in ("writer", "I think the", "bastard"))
    assert "text" not in study.table("posts")


def test_one_part_with_the_papers_settings_and_the_text(traitscope, dump):
    result = traitscope("study", dump, "--part", "similarity", "--config", "paper", "--keep-text")

    assert {file.stem for file in result.folder.glob("*.csv")} == {"labels", "similarity"}
    assert set(result.table("posts_one_vs_all").text) == set(pd.read_csv(dump).text)
    assert rows(result, "labels").chain_agreement.between(0.5, 1).all()


def test_a_part_that_the_input_cannot_support_is_noted_unless_asked_for(
    traitscope, refusal, tmp_path
):
    tiny = tmp_path / "tiny.csv"
    tiny.write_text("user_id,text\na,What a wonderful day this has been\n")

    notes = traitscope("study", tiny).manifest["notes"]

    assert sum(note.startswith("Left out") for note in notes) == 5
    assert "no Big Five labels" in refusal("study", tiny, "--part", "cross-check")


def test_a_missing_extra_is_named_before_the_input_is_read(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "imblearn", None)

    assert "pip install '.[study]'" in refusal("study", "nowhere.csv")


def test_refining_is_refused_and_not_ignored(refusal):
    assert "without --refine" in refusal("study", "nowhere.csv", "--refine")


def frame(spark, posts):
    columns = ["platform", "kind", "post_id", "user_id", "is_english", "n_words", "text"]
    made = [
        ("test", "post", str(n), user, user != "foreign", len(text.split()), text)
        for n, (user, text) in enumerate(posts)
    ]
    return spark.createDataFrame(made, columns)


def test_halves_share_no_text(spark):
    posts = [
        ("essayist", "one two three\nfour five six"),
        *(("poster", f"post number {n}") for n in (1, 2, 3, 4, 4, 4)),
        ("brief", "too short"),
        ("foreign", "eins zwei drei vier fünf"),
    ]

    halved = halved_posts(frame(spark, posts), min_words=4, most_users=10).toPandas()

    assert halved.groupby(["user_id", "half"]).size().to_dict() == {
        ("essayist", 0): 1,
        ("essayist", 1): 1,
        ("poster", 0): 2,
        ("poster", 1): 2,
    }
    assert set(halved.query("user_id == 'essayist'").text) == {"one two three", "four five six"}


def test_the_sample_is_capped_and_does_not_follow_the_order_of_the_rows(spark):
    posts = frame(spark, [("user", f"post {n}") for n in range(200)])

    sample = sample_posts(posts, most_words=40)

    assert len(sample) == 20
    assert sample == sample_posts(posts.repartition(5), most_words=40)
    assert max(int(text.split()[1]) for text in sample["text"].to_pylist()) > 100
