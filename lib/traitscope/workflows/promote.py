"""`traitscope promote`: make a version the champion, if it is no worse on held-out input."""

import tempfile
from dataclasses import replace
from functools import reduce

import numpy as np

from traitscope.analysis.validation.topic_models import contest
from traitscope.den.description import DenDescription
from traitscope.den.training import held_out_figures
from traitscope.errors import Outcome, TraitscopeError
from traitscope.slda.model import SldaModel
from traitscope.spark.study import sample_texts
from traitscope.store.saved_models import read_description
from traitscope.tracking.aliases import champion_of, crown
from traitscope.tracking.registry import ResolvedModel, fetch_version
from traitscope.workflows.den_stages import Den
from traitscope.workflows.ingest import read_dump
from traitscope.workflows.labelled_users import FEWEST_USERS, read_labelled_users
from traitscope.workflows.request import Request
from traitscope.workflows.run import Run, running
from traitscope.workflows.trials import prepare_candidate

Figures = list[dict[str, float]]

_LOWER_IS_BETTER = {"perplexity"}
_MOST_WORDS = 2_000_000


def run(request: Request) -> None:
    name, champion = request.name, champion_of(request.name)
    if champion == request.version:
        print(f"Version {champion} is the champion of {name} already.")
        return
    with (
        tempfile.TemporaryDirectory() as scratch,
        running(replace(request, out=request.out or scratch), is_kept=bool(request.out)) as job,
    ):
        versions = [version for version in (champion, request.version) if version]
        models = [fetch_version(name, version, job.scratch) for version in versions]
        kinds = {read_description(model.folder)["kind"] for model in models}
        if len(kinds) > 1:
            raise TraitscopeError(f"One of these versions of {name} is DEN, and the other SLDA.")
        figures = (_den_figures if kinds == {"den"} else _slda_figures)(job, models)
        worse = [key for key in figures[-1] if _is_worse(key, figures[-1][key], figures[0][key])]
        _record(job, dict(zip(versions, figures, strict=True)), is_promoted=not worse)
        if not worse:
            crown(name, request.version, champion)
            job.notes.append(f"Version {request.version} is now the champion of {name}.")
    if worse:
        raise Outcome(
            f"Version {request.version} is worse in {worse[0]}; {champion} stays champion."
        )


def _is_worse(measure: str, candidate: float, champion: float) -> bool:
    return candidate > champion if measure in _LOWER_IS_BETTER else candidate < champion


def _den_figures(job: Run, models: list[ResolvedModel]) -> Figures:
    """On the users that every model can score, and none was trained on."""
    dens = [Den(m.folder, m.version, DenDescription.load(m.folder)) for m in models]
    _require_the_same([den.description.trait_names for den in dens], "traits")
    users = read_labelled_users(job)
    candidates = [prepare_candidate(job, den, users) for den in dens]
    keys = reduce(np.intersect1d, [each.corpus.keys[~each.is_seen] for each in candidates])
    if len(keys) < FEWEST_USERS:
        raise TraitscopeError(
            f"Only {len(keys)} labelled users have enough text and trained neither version, and "
            f"{FEWEST_USERS} are needed. Give --on users that were held out."
        )
    job.notes.append(f"Compared on {len(keys):,} users that trained neither version.")
    with job.stage("test", "Scoring the users"):
        means = [
            held_out_figures(c.model, c.corpus, np.flatnonzero(np.isin(c.corpus.keys, keys)))[
                "mean"
            ]
            for c in candidates
        ]
    judged = [key for key in ("macro_f1", "correlation") if any(key in mean for mean in means)]
    if not judged:
        raise TraitscopeError("The users' labels do not vary, so they cannot tell models apart.")
    return [{key: mean.get(key, 0.0) for key in judged} for mean in means]


def _slda_figures(job: Run, models: list[ResolvedModel]) -> Figures:
    loaded = [SldaModel.load(model.folder) for model in models]
    _require_the_same([model.topics for model in loaded], "topics")
    posts = read_dump(job).posts
    with job.stage("test", "Scoring the posts"):
        return contest(loaded, sample_texts(posts, _MOST_WORDS))


def _require_the_same(names: list[list[str]], what: str) -> None:
    if set(names[0]) != set(names[-1]):
        raise TraitscopeError(
            f"The champion has the {what} {', '.join(names[0])}, and this version has "
            f"{', '.join(names[-1])}. Register it under a name of its own."
        )


def _record(job: Run, figures: dict[int, dict[str, float]], *, is_promoted: bool) -> None:
    job.facts["promotion"] = {"name": job.request.name, "figures": figures, "promoted": is_promoted}
    job.tracker.log_params(
        {"promote.name": job.request.name, "promote.version": job.request.version}
    )
    job.metrics["promoted"] = is_promoted
    for version, values in figures.items():
        role = "candidate" if version == job.request.version else "champion"
        job.metrics |= {f"{role}.{key}": value for key, value in values.items()}
        listed = ", ".join(f"{key} {value:.4f}" for key, value in values.items())
        job.notes.append(f"Version {version} ({role}): {listed}.")
