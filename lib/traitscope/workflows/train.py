"""`traitscope train`: labelled users to a DEN model and its card."""

from typing import Any

import numpy as np

from traitscope.analysis.validation.bootstrap import compare
from traitscope.analysis.validation.held_out import HeldOut
from traitscope.den.card import METRIC_TITLES, model_card
from traitscope.den.description import DenDescription
from traitscope.den.metrics import Predictions
from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.report.accuracy_report import accuracy_report
from traitscope.workflows.labelled_users import read_labelled_users
from traitscope.workflows.reporting import publish_report
from traitscope.workflows.request import Request
from traitscope.workflows.run import Run, running
from traitscope.workflows.training_stages import read_recipe, train_den


def run(request: Request) -> None:
    with running(request) as job:
        recipe = read_recipe(job)
        description, held_out, tested = train_den(job, recipe, read_labelled_users(job))
        job.output.add_file("model_card.md", model_card(description))
        with job.stage("report", "Writing the report"):
            result = _beside_majority(job, held_out, *tested)
            heading = f"DEN trained on {description.record['users']['train']:,} users"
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
