"""Reports on what `den_starters.py` has measured, and installs the models that it has trained.

python benchmarks/den_accuracy.py report
python benchmarks/den_accuracy.py install fast contextual big5
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from den_corpora import BIG_FIVE, MBTI, WITH_BIG_FIVE, WITH_TYPES, users
from den_starters import RESULTS
from safetensors.numpy import load_file, save_file

from traitscope.analysis.validation.bootstrap import compare
from traitscope.den.card import CARD, model_card
from traitscope.den.description import TABLES, DenDescription
from traitscope.den.metrics import Predictions, figures
from traitscope.den.starter import PREFIX, STARTERS
from traitscope.den.traits import Trait, expit, logit

_TYPES = (
    "Reddit users with the type of their flair (Rinaldi, 2021), and members of the PersonalityCafe "
    "forum with the type that they gave themselves (Mitchell J, 2017)."
)
_UNLABELLED = (
    " The model is blind to how these two differ from each other, and from essays, chats, vlogs "
    "and tweets, among them those of half of the US Congress. Base rates and percentiles are "
    "Reddit's, where far more people are N than in the population."
)
_IMITATED = (
    " The transformer read only the validation users. The training users' vectors came from a "
    "static table that imitates it, so this model has learnt little that `starter:fast` has not."
)
ABOUT = {
    "fast": _TYPES + _UNLABELLED,
    "contextual": _TYPES + _UNLABELLED + _IMITATED,
    "big5": (
        "Essays (Pennebaker and King, 1999), PAN15's tweets (Rangel et al., 2015), Persuasion for "
        "Good (Wang et al., 2019), CaSiNo (Chawla et al., 2021), and vlogs rated by observers "
        "(Biel and Gatica-Perez, 2013). A score is the probability of lying above one's corpus's "
        "median. A quarter of the users of `starter:fast` are added, with N for openness, J for "
        "conscientiousness, E for extraversion and F for agreeableness."
    ),
}


def scores(name: str, trials: str, ending: str = "") -> pd.DataFrame:
    """Empty if those trials have not been run."""
    files = sorted(RESULTS.glob(f"{name}-{trials}{ending}.parquet"))
    own = [file for file in files if ending or not file.stem.endswith(("-cut", "-congress"))]
    return pd.concat(map(pd.read_parquet, own)) if own else pd.DataFrame()


def on(platform: str, table: pd.DataFrame) -> pd.DataFrame:
    return table[(users().platform[table.index] == platform).to_numpy()]


def classes(names: list[str]) -> list[Trait]:
    return [Trait(name=name, kind="class", mean=0.5, deviation=0.5) for name in names]


def measured(table: pd.DataFrame, names: list[str]) -> tuple[list[Trait], np.ndarray, Predictions]:
    labels = users().loc[table.index, names].to_numpy()
    return (
        classes(names),
        labels,
        Predictions.by_thresholds(classes(names), table[names].to_numpy()),
    )


def line(title: str, table: pd.DataFrame, rival: pd.DataFrame, names: list[str] = MBTI) -> None:
    table = table.dropna(subset=names) if len(table) else table
    if not len(table):
        return
    traits, labels, ours = measured(table, names)
    mean = figures(traits, labels, ours)["mean"]
    text = ", ".join(f"{key} {mean[key]:.4f}" for key in ("auc", "accuracy", "calibration_error"))
    if table.index.isin(rival.index).all():
        theirs = measured(rival.loc[table.index], names)[2]
        other = compare(traits, labels, {"den": ours, "rival": theirs}, 1000)["rival"]
        lead = "{by:+.4f} ({low:+.4f} to {high:+.4f})".format(**other["ahead"]["auc"])
        text += f"; against {other['figures']['mean']['auc']:.4f}: {lead}"
    print(f"{title}, {len(table)} users: {text}; means {table[names].mean().round(3).tolist()}")


def with_own_base_rates(table: pd.DataFrame, platform: str) -> pd.DataFrame:
    """As with `den.population`."""
    shares = users().groupby("platform")[MBTI].mean()
    shift = logit(shares.loc[platform]) - logit(shares.loc["reddit"])
    return table.assign(**{name: expit(logit(table[name]) + shift[name]) for name in MBTI})


def correlations(table: pd.DataFrame) -> pd.DataFrame:
    """Corpora x traits: Pearson's r with the corpus's own scores."""
    rows = {
        platform: {name: own[name].corr(users()[f"{name}_score"]) for name in BIG_FIVE}
        for platform in WITH_BIG_FIVE
        if len(own := on(platform, table))
    }
    return pd.DataFrame(rows).T


def beats_chance(table: pd.DataFrame) -> pd.Series:
    """For each trait, whether the 95% interval of r, pooled over the corpora, lies above zero."""
    r = correlations(table)
    weights = users().platform[table.index].value_counts()[r.index] - 3
    return np.arctanh(r).mul(weights, axis=0).sum() / np.sqrt(weights.sum()) > 1.96


def domain(title: str, name: str, trials: str, ending: str = "", platform: str = "") -> None:
    """The share of users who lie beyond the training range, on the side that `score` warns of."""
    beyond = []
    for file in sorted(RESULTS.glob(f"{name}-{trials}.json")):
        ranges = json.loads(file.read_text())["domain"]["ranges"]
        table = pd.read_parquet(file.with_name(f"{file.stem}{ending}.parquet")).dropna()
        table = on(platform, table) if platform else table
        little, other = ranges["text_length"][0], ranges["embedding"][-1]
        beyond.append(
            table[["post_length", "text_length"]].assign(
                little_text=table.text_length < little, other_subjects=table.embedding > other
            )
        )
    if beyond:
        print(f"Domain, {title}:", pd.concat(beyond).mean().round(2).to_dict())


def report() -> None:
    tfidf, fast = scores("fast.tfidf", "fold?"), scores("fast", "fold?")
    for platform in WITH_TYPES:
        own = with_own_base_rates(on(platform, fast), platform)
        line(f"fast, {platform}", own, tfidf)
        # The designs were tried on the users with even numbers.
        line(f"fast, {platform}, unseen by design", own[own.index % 2 == 1], tfidf)
        domain(platform, "fast", "fold?", platform=platform)
        trial = f"without-{platform}"
        line(f"fast, {trial}", scores("fast", trial), scores("fast.tfidf", trial))
        domain(trial, "fast", trial)
    line("fast, Reddit cut", scores("fast", "fold?", "-cut"), fast)
    domain("Reddit cut", "fast", "fold?", "-cut")
    congress = scores("fast", "all", "-congress")[MBTI]
    print("Congress:", congress.mean().round(2).tolist(), (congress > 0.5).mean().round(2).tolist())
    domain("Congress", "fast", "all", "-congress")
    for platform in WITH_TYPES:
        own = with_own_base_rates(on(platform, scores("contextual", "fold0")), platform)
        line(f"contextual, {platform}, against TF-IDF", own, tfidf)
        line(f"contextual, {platform}, against fast", own, fast)
    network = scores("fast.network", "fold0")
    for file in [*RESULTS.glob("fast*-fold0.parquet"), *RESULTS.glob("clusters*-fold0.parquet")]:
        name = file.stem.removesuffix("-fold0")
        line(f"{name} against the network", scores(name, "fold0"), network)
    if len(left_out := scores("big5", "without-*")):
        r = correlations(left_out)
        print(r.assign(mean=r.mean(axis=1)).round(3), r.mean().round(3), beats_chance(left_out))
    line("essays", scores("essays", "fold?"), scores("essays.tfidf", "fold?"), BIG_FIVE)


def install(*starters: str) -> None:
    """With held-out figures for its card, and the marks by which `evaluate` knows its users."""
    for starter in starters:
        folder = STARTERS[PREFIX + starter]
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(RESULTS / f"{starter}-all", folder)
        description = DenDescription.load(folder)
        description.train = description.train.model_copy(update={"about": ABOUT[starter]})
        description.record |= _tested(starter)
        trained_on = users().posts[description.record.pop("trained_on")]
        tables = load_file(folder / TABLES)
        tables["training/marks"] = _marks([max(posts, key=len) for posts in trained_on])
        save_file(tables, folder / TABLES)
        (folder / TABLES).chmod(0o644)
        description.save(folder)
        (folder / CARD).write_text(model_card(description), encoding="utf-8")


def _tested(starter: str) -> dict[str, object]:
    if starter != "big5":
        table = on("reddit", scores(starter, "fold?"))
        method = f"Of {len(table):,} Reddit users, each scored by the same recipe trained on the "
        method += "other four of five folds:"
        if starter == "contextual":
            method = f"{_beside_fast(table)}\n\n{method}"
        return {"tested_by": method, "test": figures(*measured(table, MBTI))}
    table = scores(starter, "without-*")
    if not (passed := beats_chance(table)).all():
        raise SystemExit(f"Leave these out of starter:big5: {list(passed.index[~passed])}")
    r = correlations(table)
    means = r.mean().to_dict() | {"mean": r.mean(axis=None)}
    method = f"Means over {len(r)} corpora, each scored by the same recipe trained without it:"
    return {"tested_by": method, "test": {name: {"correlation": v} for name, v in means.items()}}


def _beside_fast(table: pd.DataFrame) -> str:
    traits, labels, ours = measured(table, MBTI)
    models = {"den": ours, "fast": measured(scores("fast", "fold?").loc[table.index], MBTI)[2]}
    fast = compare(traits, labels, models, 1000)["fast"]
    lead, error = fast["ahead"]["auc"], fast["figures"]["mean"]["calibration_error"]
    verdict = "It is more accurate" if lead["low"] > 0 else "It is not clearly more accurate"
    return (
        f"**{verdict} than `starter:fast`, and is far slower.** On the users below, its mean AUC "
        "differs from that model's by {by:+.3f} (95% interval {low:+.3f} to {high:+.3f}). "
        f"Few users inflate a calibration error: that model's is {error:.3f} on them."
    ).format(**lead)


def _marks(texts: list[str]) -> np.ndarray:
    from traitscope.pipeline.training.marks import post_mark
    from traitscope.settings.run import SparkSettings
    from traitscope.spark.session import spark_session

    with (
        tempfile.TemporaryDirectory() as scratch,
        spark_session(SparkSettings(), Path(scratch) / "spark.log") as spark,
    ):
        rows = spark.createDataFrame(pd.DataFrame({"text": texts})).select(post_mark()).collect()
    return np.unique([mark for (mark,) in rows])


if __name__ == "__main__":
    {"report": report, "install": install}[sys.argv[1]](*sys.argv[2:])
