"""`traitscope evaluate`: DEN beside the baselines, on labelled users that it has not seen."""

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
from traitscope.errors import TraitscopeError, missing_from, require_extra
from traitscope.report.accuracy_report import accuracy_report
from traitscope.spark.samples import user_key, user_samples
from traitscope.text.masking import Masking, clean_for_den
from traitscope.workflows.den_stages import prepare_den
from traitscope.workflows.labelled_users import (
    FEWEST_USERS,
    LabelledUsers,
    read_labelled_users,
)
from traitscope.workflows.reporting import publish_report
from traitscope.workflows.request import Request
from traitscope.workflows.run import Run, running
from traitscope.workflows.training_stages import fit, read_recipe, training_corpus
from traitscope.workflows.trials import prepare_candidate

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

    @property
    def rows(self) -> np.ndarray:
        """The users that were scored."""
        return np.sort(np.concatenate([test for _, test in self.folds]))


def run(request: Request) -> None:
    folds = request.settings.evaluate.folds
    if folds == 1 or (folds and request.model):
        raise TraitscopeError("Give either --model, or --folds with 2 or more to train new models.")
    with running(request) as job:
        _check_for_xgboost(job)
        trial = _cross_validate(job) if folds else _try_model(job)
        with job.stage("baselines", "Fitting the baselines"):
            result = _results(job, trial)
        job.facts["evaluation"] = result
        page = evaluation_page(result)
        job.output.add_file("evaluation.md", page)
        job.tracker.log_text("evaluation.md", page)
        _add_report(job, trial, result)
        for name, model in result["models"].items():
            job.metrics |= {f"{name}.{k}": value for k, value in model["figures"]["mean"].items()}
        means = result["models"]["den"]["figures"]["mean"]
        listed = ", ".join(f"{METRIC_TITLES[name]} {value:.3f}" for name, value in means.items())
        job.notes += [trial.method, f"On {result['users']:,} users: {listed}. See evaluation.md."]


def _add_report(job: Run, trial: Trial, result: dict[str, Any]) -> None:
    with job.stage("report", "Writing the report"):
        tested = trial.corpus.labels[trial.rows], trial.held_out.predictions(trial.rows)
        heading = f"DEN evaluated on {result['users']:,} users"
        model = trial.model.description
        is_last_fold = "den" not in job.models
        page = accuracy_report(heading, job.manifest(), model, result, *tested, is_last_fold)
        publish_report(job, page)


def _check_for_xgboost(job: Run) -> None:
    """It has to be there only for a user who names it."""
    settings = job.settings.evaluate
    if "xgboost" not in settings.baselines or not missing_from("xgboost"):
        return
    if "baselines" in settings.model_fields_set:
        require_extra("xgboost", "One of evaluate.baselines")
    others = [name for name in settings.baselines if name != "xgboost"]
    without = settings.model_copy(update={"baselines": others})
    job.settings = job.settings.model_copy(update={"evaluate": without})
    job.notes.append("XGBoost is not among the baselines. It needs: pip install '.[xgboost]'")


def _try_model(job: Run) -> Trial:
    den = prepare_den(job, job.request.model)
    users = read_labelled_users(job)
    candidate = prepare_candidate(job, den, users)
    model, corpus, is_seen = candidate.model, candidate.corpus, candidate.is_seen
    with job.stage("test", "Scoring the users"):
        seen, unseen = np.flatnonzero(is_seen), np.flatnonzero(~is_seen)
        if len(unseen) < FEWEST_USERS:
            raise TraitscopeError(
                f"Only {len(unseen)} labelled users have enough text and are new to the model "
                f"({len(seen)} trained it), and {FEWEST_USERS} are needed. Or use --folds."
            )
        held_out = HeldOut(corpus)
        held_out.add(model, unseen, leakage=job.settings.evaluate.leakage)
    method = (
        f"{len(seen):,} users that the model was trained on are left out. " if len(seen) else ""
    )
    if len(seen) >= max(FEWEST_USERS, den.description.record["users"]["train"]):
        folds, method = [(seen, unseen)], f"{method}The baselines learn from those."
    else:
        folds = stratified_folds(unseen, corpus.strata(), _BASELINE_FOLDS)
        method += "The baselines are cross-validated on these users, as they lack the model's data."
    return Trial(users, corpus, folds, held_out, model, method)


def _cross_validate(job: Run) -> Trial:
    recipe, count = read_recipe(job), job.settings.evaluate.folds
    users = read_labelled_users(job)
    corpus = training_corpus(job, users, recipe)
    if count > len(corpus.keys) // 2:
        raise TraitscopeError(f"{len(corpus.keys)} users are too few for {count} folds.")
    folds = stratified_folds(np.arange(len(corpus.keys)), corpus.strata(), count)
    held_out = HeldOut(corpus)
    for number, (train, test) in enumerate(folds, 1):
        split = corpus.split(recipe.train.validation_share, 0, recipe.train.seed, train)
        model = fit(job, recipe, corpus, split, f"Training for fold {number} of {count}")
        with job.stage("test", "Scoring the fold's test users"):
            held_out.add(model, test, leakage=job.settings.evaluate.leakage)
    method = f"Each user is scored by the models of one of {count} stratified folds."
    return Trial(users, corpus, folds, held_out, replace(model, encoder=recipe.encoder), method)


def _results(job: Run, trial: Trial) -> dict[str, Any]:
    settings, den = job.settings.evaluate, trial.model.description.den
    corpus, held_out, rows = trial.corpus, trial.held_out, trial.rows
    sampled = user_samples(trial.users.posts, den.max_posts).select(
        user_key().alias("key"), "texts"
    )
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

    def compared(models: dict[str, Predictions]) -> dict[str, Any]:
        return compare(held_out.traits, corpus.labels[rows], models, settings.resamples)

    ours, leakage = held_out.predictions(rows), {}
    if settings.leakage:
        maskings: list[Masking] = ["strict", "paper", "none"]
        leakage["logistic"] = compared({f"TF-IDF, {m}": baseline("logistic", m) for m in maskings})
        if den.masking != "strict":
            strict = held_out.strictly_masked(rows)
            leakage["den"] = compared({"DEN, strict": strict, f"DEN, {den.masking}": ours})
    baselines: dict[str, Predictions] = {
        name: baseline(name, den.masking) for name in settings.baselines
    }
    return {
        "users": len(rows),
        "method": trial.method,
        "masking": den.masking,
        "models": compared({"den": ours, **baselines}),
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
