"""DEN beside the baselines, on labelled users that it has not seen."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from traitscope.analysis.validation.baselines import (
    Fold,
    baseline_scores,
    count_terms,
    stratified_folds,
)
from traitscope.analysis.validation.bootstrap import compare
from traitscope.analysis.validation.held_out import HeldOut
from traitscope.analysis.validation.tables import evaluation_page
from traitscope.den.card import METRIC_TITLES
from traitscope.den.corpus import Corpus
from traitscope.den.metrics import Predictions
from traitscope.den.model import DenModel
from traitscope.errors import TraitscopeError, missing_from
from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.pipeline.run import Run
from traitscope.pipeline.training.fitting import fit, read_recipe, training_corpus
from traitscope.pipeline.training.graphs import user_samples
from traitscope.pipeline.training.labelled_users import (
    FEWEST_USERS,
    LabelledUsers,
    read_labelled_users,
)
from traitscope.pipeline.training.trials import prepare_candidate
from traitscope.report.accuracy_report import accuracy_report
from traitscope.scorers.den.scorer import Den
from traitscope.sources.plan import Plan
from traitscope.store.manifest import Facts
from traitscope.text.masking import Masking, clean_for_den

_BASELINE_FOLDS = 5


@dataclass(frozen=True)
class Trial:
    """DEN's scores for the test rows of `folds`, whose other rows the baselines learn from."""

    users: LabelledUsers
    corpus: Corpus
    folds: list[Fold]
    held_out: HeldOut
    # The last of the models, for its settings and its encoder as the graphs have it.
    model: DenModel
    method: str
    facts: Facts

    @property
    def rows(self) -> np.ndarray:
        """The users that were scored."""
        return np.sort(np.concatenate([test for _, test in self.folds]))


def evaluate_den(run: Run, plan: Plan, model: str | None) -> Facts:
    """That model or, with `evaluate.folds`, the training itself."""
    baselines, folds = _baselines(run), run.settings.evaluate.folds
    trial = _cross_validate(run, plan) if folds else _try_model(run, plan, model)
    with run.stage("baselines", "Fitting the baselines"):
        result = _results(run, trial, baselines)
    facts = trial.facts | Facts(evaluation=result)
    run.write_text("evaluation.md", evaluation_page(result))
    with run.stage("report", "Writing the report"):
        tested = trial.corpus.labels[trial.rows], trial.held_out.predictions(trial.rows)
        heading, about = f"DEN evaluated on {result['users']:,} users", trial.model.description
        run.write_report(
            accuracy_report(heading, run.manifest(facts), about, result, *tested, bool(folds))
        )
    for name, found in result["models"].items():
        run.log_metrics({f"{name}.{k}": value for k, value in found["figures"]["mean"].items()})
    means = result["models"]["den"]["figures"]["mean"]
    listed = ", ".join(f"{METRIC_TITLES[name]} {value:.3f}" for name, value in means.items())
    run.note(trial.method)
    run.note(f"On {result['users']:,} users: {listed}. See evaluation.md.")
    return facts


def _baselines(run: Run) -> list[str]:
    """Without XGBoost, if that is not installed."""
    settings = run.settings.evaluate
    if "xgboost" not in settings.baselines or not missing_from("xgboost"):
        return list(settings.baselines)
    run.note("XGBoost is not among the baselines. It needs: pip install '.[xgboost]'")
    return [name for name in settings.baselines if name != "xgboost"]


def _try_model(run: Run, plan: Plan, reference: str | None) -> Trial:
    den = Den.chosen(run.request(model=reference))
    users = read_labelled_users(run, plan)
    candidate = prepare_candidate(run, den, users)
    model, corpus, is_seen = candidate.model, candidate.corpus, candidate.is_seen
    with run.stage("test", "Scoring the users"):
        seen, unseen = np.flatnonzero(is_seen), np.flatnonzero(~is_seen)
        if len(unseen) < FEWEST_USERS:
            raise TraitscopeError(
                f"Only {len(unseen)} labelled users have enough text and are new to the model "
                f"({len(seen)} trained it), and {FEWEST_USERS} are needed. Give more users, "
                "or cross-validate with --folds."
            )
        held_out = HeldOut(corpus)
        held_out.add(model, unseen, leakage=run.settings.evaluate.leakage)
    method = (
        f"{len(seen):,} users that the model was trained on are left out. " if len(seen) else ""
    )
    if len(seen) >= max(FEWEST_USERS, den.description.record["users"]["train"]):
        folds, method = [(seen, unseen)], f"{method}The baselines learn from those."
    else:
        folds = stratified_folds(unseen, corpus.strata(), _BASELINE_FOLDS)
        method += "The baselines are cross-validated on these users, as they lack the model's data."
    facts = candidate.facts | Facts(models={den.name: den.entry()})
    return Trial(users, corpus, folds, held_out, model, method, facts)


def _cross_validate(run: Run, plan: Plan) -> Trial:
    recipe, count = read_recipe(run.settings), run.settings.evaluate.folds
    users = read_labelled_users(run, plan)
    corpus, facts = training_corpus(run, users, recipe)
    if count > len(corpus.keys) // 2:
        raise TraitscopeError(f"{len(corpus.keys)} users are too few for {count} folds.")
    folds = stratified_folds(np.arange(len(corpus.keys)), corpus.strata(), count)
    held_out = HeldOut(corpus)
    for number, (train, test) in enumerate(folds, 1):
        split = corpus.split(recipe.train.validation_share, 0, recipe.train.seed, train)
        model = fit(run, recipe, corpus, split, f"Training for fold {number} of {count}")
        with run.stage("test", "Scoring the fold's test users"):
            held_out.add(model, test, leakage=run.settings.evaluate.leakage)
    method = f"Each user is scored by the models of one of {count} stratified folds."
    return Trial(
        users, corpus, folds, held_out, replace(model, encoder=recipe.encoder), method, facts
    )


def _results(run: Run, trial: Trial, names: list[str]) -> dict[str, Any]:
    settings, den = run.settings.evaluate, trial.model.description.den
    corpus, held_out, rows = trial.corpus, trial.held_out, trial.rows
    sampled = user_samples(trial.users.posts, den.max_posts).select("key", "texts")
    collected: pd.DataFrame = sampled.toPandas()
    posts = collected.set_index("key")["texts"][corpus.keys]
    documents = pa.array(["\n".join(texts) for texts in posts], pa.large_string())

    @cache
    def terms(masking: Masking) -> Any:
        return count_terms(clean_for_den(documents, masking).to_pylist())

    @cache
    def baseline(name: str, masking: Masking) -> Predictions:
        features = _mean_vectors(trial) if name == "mean_encoder" else terms(masking)
        scores = baseline_scores(name, features, held_out.traits, corpus.labels, trial.folds)
        return Predictions(scores[rows], np.full_like(scores[rows], 0.5))

    def compared(models: dict[str, Predictions], among: Any = slice(None)) -> dict[str, Any]:
        own = {name: Predictions(*(part[among] for part in each)) for name, each in models.items()}
        return compare(held_out.traits, corpus.labels[rows][among], own, settings.resamples)

    ours, leakage = held_out.predictions(rows), {}
    if settings.leakage:
        maskings: list[Masking] = ["strict", "paper", "none"]
        leakage["logistic"] = compared({f"TF-IDF, {m}": baseline("logistic", m) for m in maskings})
        if den.masking != "strict":
            strict = held_out.strictly_masked(rows)
            leakage["den"] = compared({"DEN, strict": strict, f"DEN, {den.masking}": ours})
    baselines: dict[str, Predictions] = {name: baseline(name, den.masking) for name in names}
    models, platforms = {"den": ours, **baselines}, corpus.platforms[rows]
    large = [name for name, n in Counter(platforms.tolist()).most_common() if n >= SMALLEST_GROUP]
    return {
        "users": len(rows),
        "method": trial.method,
        "masking": den.masking,
        "models": compared(models),
        "by_platform": {name: compared(models, platforms == name) for name in large if large[1:]},
        "leakage": leakage,
        "by_words": held_out.by_words(),
        "interval_coverage": held_out.interval_coverage(),
    }


def _mean_vectors(trial: Trial) -> np.ndarray:
    """Of the encoder's last layer."""
    corpus, encoder = trial.corpus, trial.model.encoder
    means = np.zeros((len(corpus.keys), encoder.width))
    for rows, graphs in corpus.groups(np.arange(len(corpus.keys))):
        trial.model.builder.embed(graphs)
        means[rows] = [np.asarray(graph.vectors, float).mean(0) for graph in graphs]
    return encoder.last_layer(means)
