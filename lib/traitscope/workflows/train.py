"""`traitscope train`: labelled users to a DEN model and its card."""

from pathlib import Path
from typing import Any

import numpy as np

from traitscope.den.card import CARD, METRIC_TITLES, model_card
from traitscope.den.description import DenDescription
from traitscope.den.metrics import Predictions, figures
from traitscope.encoder.files import fetch_encoder
from traitscope.evaluation.den_comparison import compare
from traitscope.evaluation.den_held_out import HeldOut
from traitscope.report.accuracy_report import accuracy_report
from traitscope.report.aggregates import SMALLEST_GROUP
from traitscope.spark.drift import english_share
from traitscope.workflows.labelled_users import read_labelled_users
from traitscope.workflows.reporting import publish_report
from traitscope.workflows.request import Request
from traitscope.workflows.run import Run, running
from traitscope.workflows.training_stages import fit, read_recipe, training_corpus


def run(request: Request) -> None:
    with running(request) as job:
        recipe = read_recipe(job)
        users = read_labelled_users(job)
        corpus = training_corpus(job, users, recipe)
        settings = recipe.train
        split = corpus.split(settings.validation_share, settings.test_share, settings.seed)
        model = fit(job, recipe, corpus, split, f"Training on {len(split.train):,} users")
        description = model.description = _portable(model.description)
        with job.stage("test", "Scoring the test users"):
            if description.domain:
                description.domain.english_share = english_share(users.posts) or 0
            held_out = HeldOut(corpus)
            held_out.add(model, split.test, leakage=False)
            tested = corpus.labels[split.test], held_out.predictions(split.test)
            description.record["test"] = figures(description.traits, *tested)
        with job.stage("save", "Saving the model"):
            saved, card = job.scratch / "den", model_card(description)
            model.save(saved)
            (saved / CARD).write_text(card, encoding="utf-8")
            job.publish_model("den", saved)
            job.output.add_file("model_card.md", card)
        with job.stage("report", "Writing the report"):
            result = _beside_majority(job, held_out, *tested)
            heading = f"DEN trained on {len(split.train):,} users"
            page = accuracy_report(heading, job.manifest(), description, result, *tested)
            publish_report(job, page)
        _record(job, description)


def _beside_majority(
    job: Run, held_out: HeldOut, labels: np.ndarray, ours: Predictions
) -> dict[str, Any] | None:
    """The one baseline that needs no fitting."""
    if len(labels) < SMALLEST_GROUP:
        return None
    means = np.broadcast_to([trait.mean for trait in held_out.traits], labels.shape)
    models = {"den": ours, "majority": Predictions(means, np.full(labels.shape, 0.5))}
    return {
        "users": len(labels),
        "method": "They took no part in training. For stronger baselines, run traitscope evaluate.",
        "models": compare(held_out.traits, labels, models, job.settings.evaluate.resamples),
        "by_words": held_out.by_words(),
    }


def _portable(description: DenDescription) -> DenDescription:
    """Without this machine's paths and precision, and with the commit of a hub's encoder."""
    den, encoder = description.den, description.encoder
    source = {"revision": fetch_encoder(encoder.name, encoder.revision).name}
    if Path(encoder.name).expanduser().is_dir():
        source = {"name": Path(encoder.name).name}
    files = {"dictionary": Path(den.dictionary).name, "glove": Path(den.glove).name}
    sections = {
        "den": den.model_copy(update=files | {"population": {}}),
        "encoder": encoder.model_copy(update=source | {"precision": "auto"}),
        "train": description.train.model_copy(update={"graph_cache": ""}),
    }
    return description.model_copy(update=sections)


def _record(job: Run, description: DenDescription) -> None:
    record = description.record
    job.tracker.log_history(record["history"])
    job.facts["split"] = record["users"]
    job.metrics["best_epoch"] = record["best_epoch"]
    for trait, values in record["test"].items():
        job.metrics |= {f"test.{trait}.{metric}": value for metric, value in values.items()}
    if means := record["test"]["mean"]:
        listed = ", ".join(f"{METRIC_TITLES[name]} {value:.3f}" for name, value in means.items())
        job.notes.append(f"On {record['users']['test']:,} test users: {listed}.")
