"""Sets a registered version beside the champion, on input that neither has seen."""

from functools import reduce

import numpy as np

from traitscope.den.training import held_out_figures
from traitscope.errors import TraitscopeError
from traitscope.pipeline.reading import read_dump
from traitscope.pipeline.run import Run
from traitscope.pipeline.study_samples import sample_posts
from traitscope.pipeline.training.labelled_users import FEWEST_USERS, read_labelled_users
from traitscope.pipeline.training.trials import prepare_candidate
from traitscope.scorers.den.scorer import Den
from traitscope.scorers.topics.scorer import Topics
from traitscope.scorers.topics.versions import change_of_instrument, held_out_fit
from traitscope.sources.plan import Plan
from traitscope.store.manifest import Facts
from traitscope.store.saved_models import read_description
from traitscope.tracking.registry import ResolvedModel, fetch_version

Figures = list[dict[str, float]]

_LOWER_IS_BETTER = {"perplexity"}
_MOST_WORDS = 2_000_000


def compare_versions(
    run: Run, plan: Plan, name: str, candidate: int, champion: int | None
) -> tuple[list[str], Facts]:
    """The measures in which the candidate is worse. Without a champion there are none."""
    versions = [version for version in (champion, candidate) if version]
    models = [fetch_version(name, version, run.scratch) for version in versions]
    kind, *others = {read_description(model.folder)["kind"] for model in models}
    if others:
        raise TraitscopeError(f"One of these versions of {name} is DEN, and the other SLDA.")
    figures, facts = _MEASURED_BY[kind](run, plan, models)
    worse = [key for key in figures[-1] if _is_worse(key, figures[-1][key], figures[0][key])]
    run.tracker.log_params({"promote.name": name, "promote.version": candidate})
    run.log_metrics({"promoted": not worse})
    by_version = dict(zip(versions, figures, strict=True))
    for version, values in by_version.items():
        role = "candidate" if version == candidate else "champion"
        run.log_metrics({f"{role}.{key}": value for key, value in values.items()})
        listed = ", ".join(f"{key} {value:.4f}" for key, value in values.items())
        run.note(f"Version {version} ({role}): {listed}.")
    promotion = {"name": name, "figures": by_version, "promoted": not worse}
    return worse, facts | Facts(promotion=promotion | (facts.promotion or {}))


def _is_worse(measure: str, candidate: float, champion: float) -> bool:
    return candidate > champion if measure in _LOWER_IS_BETTER else candidate < champion


def _den_figures(run: Run, plan: Plan, models: list[ResolvedModel]) -> tuple[Figures, Facts]:
    """On the users that every model can score, and none was trained on."""
    dens = [Den.load(model).checked() for model in models]
    _require_the_same([den.description.trait_names for den in dens], "traits")
    users = read_labelled_users(run, plan)
    candidates = [prepare_candidate(run, den, users) for den in dens]
    keys = reduce(np.intersect1d, [each.corpus.keys[~each.is_seen] for each in candidates])
    if len(keys) < FEWEST_USERS:
        raise TraitscopeError(
            f"Only {len(keys)} labelled users have enough text and trained neither version, and "
            f"{FEWEST_USERS} are needed. Give --on users that were held out."
        )
    run.note(f"Compared on {len(keys):,} users that trained neither version.")
    with run.stage("test", "Scoring the users"):
        means = [
            held_out_figures(c.model, c.corpus, np.flatnonzero(np.isin(c.corpus.keys, keys)))[
                "mean"
            ]
            for c in candidates
        ]
    judged = [key for key in ("macro_f1", "correlation") if any(key in mean for mean in means)]
    if not judged:
        raise TraitscopeError("The users' labels do not vary, so they cannot tell models apart.")
    return [{key: mean.get(key, 0.0) for key in judged} for mean in means], candidates[-1].facts


def _slda_figures(run: Run, plan: Plan, models: list[ResolvedModel]) -> tuple[Figures, Facts]:
    loaded = [Topics.load(model) for model in models]
    _require_the_same([each.model.topics for each in loaded], "topics")
    dump = read_dump(run, plan)
    if change := change_of_instrument(loaded[0], loaded[-1]):
        run.note(change)
    facts = dump.facts | Facts(promotion={"changes_instrument": bool(change)})
    with run.stage("test", "Scoring the posts"):
        return held_out_fit(loaded, sample_posts(dump.posts.rows, _MOST_WORDS)["text"]), facts


def _require_the_same(names: list[list[str]], what: str) -> None:
    if set(names[0]) != set(names[-1]):
        raise TraitscopeError(
            f"The champion has the {what} {', '.join(names[0])}, and this version has "
            f"{', '.join(names[-1])}. Register it under a name of its own."
        )


_MEASURED_BY = {Den.name: _den_figures, Topics.name: _slda_figures}
