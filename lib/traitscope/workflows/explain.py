"""`traitscope explain`: why a user got their scores. It writes nothing, and logs no MLflow run."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from traitscope.analysis.explain.explanation import Explanation
from traitscope.analysis.explain.text import explanation_text
from traitscope.den.description import DenDescription
from traitscope.den.starter import STARTER_MODEL
from traitscope.errors import TraitscopeError
from traitscope.settings.den import DenSettings
from traitscope.settings.encoder import EncoderSettings
from traitscope.store.location import Location
from traitscope.store.results import StoredResults
from traitscope.tracking.registry import resolve_model
from traitscope.workflows.post_texts import english_posts
from traitscope.workflows.request import Request

# How far another processor's rounding, and another precision, may move a score on its own scale.
_ROUNDING, _OTHER_PRECISION = 0.005, 0.04


def run(request: Request) -> None:
    results, top = StoredResults.at(request.results), request.settings.explain.top
    user = _find_user(results, request)
    names, notes = _scores_to_explain(results, user, request.settings.explain.traits)
    traits = [name for name in names if name in results.trait_columns]
    with tempfile.TemporaryDirectory("-traitscope") as folder:
        scratch = Path(folder)
        den = _den_folder(results, user, request.model, scratch) if traits else None
        posts = english_posts(results, user, request, scratch)
        found = _explain_shares(results, user, posts, top, scratch) if names != traits else []
        found += _explain_traits(results, user, posts, request, den, traits) if den else []
    found = [each for each in found if each.name in names]
    if request.json:
        about = {name: user[name] for name in ("platform", "user_id", "status")}
        print(json.dumps({**about, "scores": list(map(asdict, found)), "notes": notes}, indent=1))
    else:
        size = f"{user.n_posts:,} posts, {user.n_words:,} words"
        print(explanation_text(f"{user.user_id} ({user.platform}): {size}", found, notes))


def _find_user(results: StoredResults, request: Request) -> pd.Series:
    users = results.table("users")
    rows = users.to_table(filter=pc.field("user_id") == request.user)
    if not len(rows):
        rows = users.to_table(filter=pc.utf8_lower(pc.field("user_id")) == request.user.lower())
    if request.platform:
        rows = rows.filter(pc.field("platform") == request.platform)
    if not len(rows):
        raise TraitscopeError(f"{results.folder} has no such user. Give a user_id of its users/.")
    if len(rows) > 1:
        platforms = ", ".join(sorted(set(rows["platform"].to_pylist())))
        raise TraitscopeError(
            f"{len(rows)} users have that id. Mind its case, and give --platform: {platforms}."
        )
    return rows.to_pandas().iloc[0]


def _scores_to_explain(
    results: StoredResults, user: pd.Series, asked: list[str]
) -> tuple[list[str], list[str]]:
    """Their names, and a note on those that the user lacks."""
    known = [*results.share_columns, *results.trait_columns]
    if unknown := [name for name in asked if name not in known]:
        raise TraitscopeError(f"There is no score {unknown[0]}. There are: {', '.join(known)}.")
    wanted = [name for name in known if name in (asked or known)]
    lacking = [name for name in wanted if pd.isna(user[name])]
    note = f"No score for {', '.join(lacking)}: the user's status is {user.status}."
    if lacking == wanted:
        raise TraitscopeError(note)
    return [name for name in wanted if name not in lacking], [note] if lacking else []


def _den_folder(results: StoredResults, user: pd.Series, given: str | None, scratch: Path) -> Path:
    """The very version that scored the user, wherever an alias points today."""
    version, reference = user.den_version, results.model("den")["reference"]
    if version.startswith(("models:/", "runs:/")):
        return resolve_model(given or version, "den", scratch).folder
    is_there = not reference.startswith("models:/") and Location.of(reference).exists()
    model = resolve_model(given or (reference if is_there else str(STARTER_MODEL)), "den", scratch)
    if model.version != version and not given:
        raise TraitscopeError(
            f"The user was scored by the DEN model {version}, which is no longer at {reference}. "
            "Say where it is with --model."
        )
    return model.folder


def _explain_shares(
    results: StoredResults, user: pd.Series, posts: pd.DataFrame, top: int, scratch: Path
) -> list[Explanation]:
    from traitscope.analysis.explain.deletions import explain_shares
    from traitscope.slda.model import SldaModel

    model = SldaModel.load(resolve_model(results.folder.address, "slda", scratch).folder)
    found = explain_shares(model, posts, top)
    for each in found:
        _require_same_score(each, user, _OTHER_PRECISION if model.refiner else 1e-6)
    return found


def _explain_traits(
    results: StoredResults,
    user: pd.Series,
    posts: pd.DataFrame,
    request: Request,
    den: Path,
    traits: list[str],
) -> list[Explanation]:
    from traitscope.analysis.explain.den import explain_traits
    from traitscope.den.model import DenModel
    from traitscope.encoder.linear import has_onednn

    recorded = results.model("den").get("precision", "auto")
    precision = request.settings.encoder.precision
    if precision == "auto" and (recorded != "int8" or has_onednn("cpu")):
        precision = recorded
    # Of an incremental folder only the last night's precision is known.
    is_same = precision == recorded and "incremental" not in results.manifest
    population = results.manifest["settings"]["den"]["population"]
    description, _ = DenDescription.load(den).for_scoring(
        DenSettings(**({"population": population} if population else {})),
        EncoderSettings(precision=precision),
    )
    scales = {t.name: t.deviation if t.kind == "score" else 1 for t in description.traits}
    if not scales.keys() >= set(traits):
        raise TraitscopeError("That model predicts other traits than the one that scored the user.")
    model = DenModel.load(den, description=description)
    found = explain_traits(model, posts, traits, request.settings.explain.top)
    for each in found:
        _require_same_score(
            each, user, (_ROUNDING if is_same else _OTHER_PRECISION) * scales[each.name]
        )
    return found


def _require_same_score(found: Explanation, user: pd.Series, tolerance: float) -> None:
    if abs(found.score - user[found.name]) > tolerance:
        raise TraitscopeError(
            f"{found.name} comes out as {found.score:.4f}, not as {user[found.name]:.4f}. "
            "The dump or the model has changed since: give the old one, or score again."
        )
