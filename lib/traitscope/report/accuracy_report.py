"""The report of `train` and `evaluate`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from traitscope.analysis.validation.diagnostics import confusion, reliability
from traitscope.den.card import COMPARED_METRICS, METRIC_TITLES, MODEL_TITLES
from traitscope.den.description import DenDescription
from traitscope.den.metrics import Predictions
from traitscope.limits_of_use import LIMITS_OF_USE, SMALLEST_GROUP
from traitscope.report import accuracy_charts
from traitscope.report.display import title
from traitscope.report.page import Section, Table, Tile, render_page
from traitscope.store.manifest import Manifest

Result = Mapping[str, Any]

_LEAKAGE_TITLES = {"logistic": "TF-IDF by masking", "den": "DEN by masking"}


def accuracy_report(
    heading: str,
    manifest: Manifest,
    model: DenDescription,
    result: Result | None,
    labels: np.ndarray,
    predictions: Predictions,
    is_last_fold: bool = False,
) -> str:
    """`result` is shaped as the manifest's `evaluation`, for the users of the last two.

    It is None if they are too few to show.
    """
    sections, tiles = [_learning(model, is_last_fold=is_last_fold)], []
    if result:
        means = result["models"]["den"]["figures"]["mean"]
        tiles = [Tile(f"{result['users']:,}", "unseen users")]
        tiles += [Tile(f"{means[m]:.3f}", METRIC_TITLES[m]) for m in COMPARED_METRICS if m in means]
        sections += [_accuracy(result, model, labels), _baselines(result)]
        sections += _errors(model, labels, predictions)
        if leakage := result.get("leakage"):
            sections.append(_leakage(leakage, model, result["users"]))
    else:
        answer = f"Under {SMALLEST_GROUP} users were held out (train.test_share), too few to say."
        sections.append(Section("Accuracy", "How accurate is it?", answer))
    return render_page(heading, manifest, LIMITS_OF_USE, tiles, sections)


def _learning(model: DenDescription, *, is_last_fold: bool) -> Section:
    history, best, users = (model.record[key] for key in ("history", "best_epoch", "users"))
    answer = (
        f"From {users['train']:,} users, with {users['validation']:,} more to choose the epoch and "
        f"calibrate. It kept epoch {best} of {len(history)}."
    )
    if is_last_fold:
        answer += " This is the model of the last fold."
    if model.den.linear_branch:
        answer += " The network starts from a fitted linear branch, so the curves may be flat."
    curves = accuracy_charts.learning_curves(history, best)
    return Section("Learning", "How did the model learn?", answer, [curves])


def _accuracy(result: Result, model: DenDescription, labels: np.ndarray) -> Section:
    labelled = dict(zip(model.trait_names, np.isfinite(labels).sum(axis=0), strict=True))
    figures = result["models"]["den"]["figures"]
    metrics = list(figures["mean"])
    rows = [
        [title(trait), *(f"{row[metric]:.3f}" if metric in row else "" for metric in metrics)]
        for trait, row in figures.items()
        if labelled.get(trait, len(labels)) >= SMALLEST_GROUP
    ]
    table = Table(["Trait", *(METRIC_TITLES[metric] for metric in metrics)], rows)
    answer = f"It was measured on {result['users']:,} users. {result['method']}"
    parts = [table, accuracy_charts.by_words(result["by_words"])]
    return Section("Accuracy", "How accurate is it?", answer, parts)


def _baselines(result: Result) -> Section:
    models = {MODEL_TITLES[name]: model for name, model in result["models"].items()}
    chart = accuracy_charts.comparison("baselines", "Beside the baselines", models, result["users"])
    return Section("Baselines", "Does it beat simpler models?", _lead(models), [chart])


def _lead(models: Mapping[str, Result]) -> str:
    """To beat the majority class says nothing."""
    rivals = {name: model for name, model in models.items() if name != MODEL_TITLES["majority"]}
    for metric in COMPARED_METRICS:
        leads = {n: m["ahead"][metric] for n, m in rivals.items() if metric in m.get("ahead", {})}
        if leads:
            name, lead = min(leads.items(), key=lambda item: item[1]["by"])
            verdict = "Yes" if lead["low"] > 0 else "No" if lead["high"] < 0 else "Not clearly"
            return (
                f"{verdict}. Against the strongest here ({name}), its {METRIC_TITLES[metric]} "
                "differs by {by:+.3f}, with a 95% interval of {low:+.3f} to {high:+.3f}."
            ).format(**lead)
    return "That is not known, as no baseline that reads the text was compared."


def _errors(
    model: DenDescription, labels: np.ndarray, predictions: Predictions
) -> Iterator[Section]:
    if matrices := accuracy_charts.confusion_matrices(confusion(model.traits, labels, predictions)):
        answer = "Right guesses lie on the diagonal from the top left."
        yield Section("Confusion", "Which users does it get wrong?", answer, [matrices])
    if curves := accuracy_charts.calibration(reliability(model.traits, labels, predictions)):
        answer = "They can where the intervals below cross the diagonal."
        yield Section("Calibration", "Can its scores be taken at face value?", answer, [curves])


def _leakage(leakage: Mapping[str, Result], model: DenDescription, users: int) -> Section:
    answer = (
        "What strict masking loses was type labels in the text. "
        f"This model's masking is “{model.den.masking}”."
    )
    charts = [
        accuracy_charts.comparison(f"leakage_{kind}", _LEAKAGE_TITLES[kind], models, users)
        for kind, models in leakage.items()
    ]
    return Section("Leakage", "Do users give their labels away?", answer, charts)
