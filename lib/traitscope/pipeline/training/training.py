"""Trains one DEN model with its card and report, or its variants for a table of ablations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from traitscope.analysis.validation.baselines import baseline_scores, count_terms
from traitscope.analysis.validation.bootstrap import compare
from traitscope.analysis.validation.tables import ablation_page
from traitscope.den.card import COMPARED_METRICS, METRIC_TITLES, model_card
from traitscope.den.metrics import Predictions
from traitscope.den.training import held_out_figures
from traitscope.den.word_vectors import word_vectors
from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.pipeline.run import Run
from traitscope.pipeline.training.fitting import (
    Trained,
    fit,
    read_recipe,
    train_den,
    training_corpus,
)
from traitscope.pipeline.training.labelled_users import read_labelled_users
from traitscope.report.accuracy_report import accuracy_report
from traitscope.settings.den import DenSettings
from traitscope.sources.plan import Plan
from traitscope.store.manifest import Facts


def train_and_report(run: Run, plan: Plan) -> Facts:
    recipe = read_recipe(run.settings)
    trained = train_den(run, recipe, read_labelled_users(run, plan))
    den, facts, tested = trained.scorer, trained.facts, trained.tested
    description, record = den.description, den.description.record
    with run.stage("save", "Storing the model"):
        entry = run.keep_model(den, is_new=True)
    facts |= Facts(models={den.name: entry}, split=record["users"])
    run.output.add_file("model_card.md", model_card(description))
    _log(run, record)
    with run.stage("baselines", "Fitting TF-IDF to the same users"):
        result = _beside_baselines(run, trained)
    with run.stage("report", "Writing the report"):
        heading = f"DEN trained on {record['users']['train']:,} users"
        run.write_report(
            accuracy_report(heading, run.manifest(facts), description, result, *tested)
        )
    return facts


def train_variants(run: Run, plan: Plan, designs: dict[str, DenSettings]) -> Facts:
    """What each part of DEN is worth, over several seeds."""
    base, train = read_recipe(run.settings), run.settings.train
    users = read_labelled_users(run, plan)
    results: dict[str, list[dict[str, float]]] = {name: [] for name in designs}
    for name, design in designs.items():
        recipe = replace(base, den=design)
        if design.glove != base.den.glove:
            recipe = replace(
                recipe, word_vectors=word_vectors(design, base.dictionary, base.encoder)
            )
        corpus, facts = training_corpus(run, users, recipe)
        for seed in range(train.seed, train.seed + run.settings.ablate.seeds):
            seeded = replace(recipe, train=train.model_copy(update={"seed": seed}))
            split = corpus.split(train.validation_share, train.test_share, seed)
            model = fit(run, seeded, corpus, split, f"Training {name} with seed {seed}")
            results[name].append(held_out_figures(model, corpus, split.test)["mean"])
        run.log_history([{f"{name}.{k}": v for k, v in seed.items()} for seed in results[name]])
    run.output.add_file("ablations.md", ablation_page(results))
    run.note("The table is in ablations.md.")
    return facts | Facts(ablations=results)


def _beside_baselines(run: Run, trained: Trained) -> dict[str, Any] | None:
    (labels, ours), corpus, split = trained.tested, trained.corpus, trained.split
    if len(labels) < SMALLEST_GROUP:
        return None
    rows, traits = np.empty(len(corpus.keys), int), trained.held_out.traits

    def documents() -> Iterator[str]:
        for place, (row, graph) in enumerate(corpus.graphs(np.arange(len(rows)))):
            rows[row] = place
            yield "\n".join(graph.texts)

    terms, models = count_terms(documents()), {"den": ours}
    fold = np.union1d(split.train, split.validation), split.test
    for name in ("logistic", "majority"):
        scores = baseline_scores(name, terms[rows], traits, corpus.labels, [fold])[split.test]
        models[name] = Predictions(scores, np.full(labels.shape, 0.5))
    compared = compare(traits, labels, models, run.settings.evaluate.resamples)
    means = compared["logistic"]["figures"]["mean"]
    run.log_metrics({f"logistic.{metric}": value for metric, value in means.items()})
    listed = (f"{METRIC_TITLES[m]} {means[m]:.3f}" for m in COMPARED_METRICS if m in means)
    run.note(f"TF-IDF, trained and tested on the same users: {', '.join(listed)}.")
    return {
        "users": len(labels),
        "method": "They took no part in training. For more baselines, run traitscope evaluate.",
        "models": compared,
        "by_words": trained.held_out.by_words(),
    }


def _log(run: Run, record: dict[str, Any]) -> None:
    run.log_history(record["history"])
    run.log_metrics({"best_epoch": record["best_epoch"]})
    for trait, values in record["test"].items():
        run.log_metrics({f"test.{trait}.{metric}": value for metric, value in values.items()})
    if means := record["test"]["mean"]:
        listed = ", ".join(f"{METRIC_TITLES[name]} {value:.3f}" for name, value in means.items())
        run.note(f"On {record['users']['test']:,} test users: {listed}.")
