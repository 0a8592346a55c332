"""Trains one DEN model with its card and report, or its variants for a table of ablations."""

from dataclasses import replace
from typing import Any

import numpy as np

from traitscope.analysis.validation.bootstrap import compare
from traitscope.analysis.validation.held_out import HeldOut
from traitscope.analysis.validation.tables import ablation_page
from traitscope.den.card import METRIC_TITLES, model_card
from traitscope.den.metrics import Predictions
from traitscope.den.training import held_out_figures
from traitscope.den.word_vectors import word_vectors
from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.pipeline.run import Run
from traitscope.pipeline.training.fitting import fit, read_recipe, train_den, training_corpus
from traitscope.pipeline.training.labelled_users import read_labelled_users
from traitscope.report.accuracy_report import accuracy_report
from traitscope.settings.den import DenSettings
from traitscope.sources.plan import Plan
from traitscope.store.manifest import Facts


def train_and_report(run: Run, plan: Plan) -> Facts:
    recipe = read_recipe(run.settings)
    den, facts, held_out, tested = train_den(run, recipe, read_labelled_users(run, plan))
    description, record = den.description, den.description.record
    with run.stage("save", "Storing the model"):
        entry = run.keep_model(den, is_new=True)
    facts |= Facts(models={den.name: entry}, split=record["users"])
    run.output.add_file("model_card.md", model_card(description))
    with run.stage("report", "Writing the report"):
        result = _beside_majority(run, held_out, *tested)
        heading = f"DEN trained on {record['users']['train']:,} users"
        run.write_report(
            accuracy_report(heading, run.manifest(facts), description, result, *tested)
        )
    _log(run, record)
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


def _beside_majority(
    run: Run, held_out: HeldOut, labels: np.ndarray, ours: Predictions
) -> dict[str, Any] | None:
    """The one baseline that needs no fitting."""
    if len(labels) < SMALLEST_GROUP:
        return None
    means = np.broadcast_to([trait.mean for trait in held_out.traits], labels.shape)
    models = {"den": ours, "majority": Predictions(means, np.full(labels.shape, 0.5))}
    return {
        "users": len(labels),
        "method": "They took no part in training. For stronger baselines, run traitscope evaluate.",
        "models": compare(held_out.traits, labels, models, run.settings.evaluate.resamples),
        "by_words": held_out.by_words(),
    }


def _log(run: Run, record: dict[str, Any]) -> None:
    run.log_history(record["history"])
    run.log_metrics({"best_epoch": record["best_epoch"]})
    for trait, values in record["test"].items():
        run.log_metrics({f"test.{trait}.{metric}": value for metric, value in values.items()})
    if means := record["test"]["mean"]:
        listed = ", ".join(f"{METRIC_TITLES[name]} {value:.3f}" for name, value in means.items())
        run.note(f"On {record['users']['test']:,} test users: {listed}.")
