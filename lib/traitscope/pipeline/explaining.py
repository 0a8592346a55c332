"""Why a user got their scores: each scorer works them out again from the user's posts."""

from collections.abc import Collection, Iterator, Sequence

import pandas as pd
import pyarrow.compute as pc

from traitscope.analysis.explanation import Explanation
from traitscope.analysis.explanation_text import Explained
from traitscope.errors import TraitscopeError
from traitscope.pipeline.post_texts import posts_with_text
from traitscope.scorers.base import Request, Scorer
from traitscope.scorers.registry import BUILT_IN, OwnScorer, built_in, own_scorers
from traitscope.store.results import StoredResults


def find_user(results: StoredResults, user: str, platform: str | None) -> pd.Series:
    users = results.table("users")
    rows = users.to_table(filter=pc.field("user_id") == user)
    if not len(rows):
        rows = users.to_table(filter=pc.utf8_lower(pc.field("user_id")) == user.lower())
    if platform:
        rows = rows.filter(pc.field("platform") == platform)
    if not len(rows):
        raise TraitscopeError(f"{results.folder} has no such user. Give a user_id of its users/.")
    if len(rows) > 1:
        platforms = ", ".join(sorted(set(rows["platform"].to_pylist())))
        raise TraitscopeError(
            f"{len(rows)} users have that id. Check its upper and lower case, or choose one "
            f"with --platform: {platforms}."
        )
    return rows.to_pandas().iloc[0]


def explain_user(
    results: StoredResults,
    user: pd.Series,
    dump: list[str],
    own: Sequence[OwnScorer],
    request: Request,
) -> Explained:
    """`dump` is where the text is, if the results do not say. `own` scorers are never looked up."""
    given = {each.name: each for each in own_scorers(own)}
    wanted, notes = _scores_to_explain(results, user, request.settings.explain.traits, given)
    scorers = {name: _scorer(name, given.get(name), results, user, request) for name in wanted}
    posts = posts_with_text(results, user, dump, request)
    found = [
        explanation
        for name, scorer in scorers.items()
        for explanation in _explained(scorer, posts, wanted[name], user, request)
    ]
    return Explained(
        user.platform, user.user_id, user.status, int(user.n_posts), int(user.n_words), found, notes
    )


def _scores_to_explain(
    results: StoredResults, user: pd.Series, asked: list[str], given: Collection[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """Their names by scorer, and notes on those that are left out."""
    known = {name: [*entry.post_scores, *entry.traits] for name, entry in results.scorers.items()}
    every = [score for scores in known.values() for score in scores]
    if unknown := [name for name in asked if name not in every]:
        raise TraitscopeError(f"There is no score {unknown[0]}. There are: {', '.join(every)}.")
    wanted, lacking, notes = {}, [], []
    for name, scores in known.items():
        scores = [score for score in scores if score in (asked or every)]
        if scores and name not in (*BUILT_IN, *given):
            notes.append(f"To explain {', '.join(scores)}, give its scorer with --scorer.")
            continue
        lacking += [score for score in scores if pd.isna(user[score])]
        if present := [score for score in scores if score not in lacking]:
            wanted[name] = present
    if lacking:
        notes.append(f"No score for {', '.join(lacking)}: the user's status is {user.status}.")
    if not wanted:
        raise TraitscopeError(" ".join(notes))
    return wanted, notes


def _scorer(
    name: str,
    given: Scorer | type[Scorer] | None,
    results: StoredResults,
    user: pd.Series,
    request: Request,
) -> Scorer:
    if isinstance(given, Scorer) and not given.needs_fit:
        return given
    return (given or built_in(name)).of_results(results, user[f"{name}_version"], request)


def _explained(
    scorer: Scorer, posts: pd.DataFrame, names: list[str], user: pd.Series, request: Request
) -> Iterator[Explanation]:
    if not set(names) <= {*scorer.post_scores, *scorer.traits}:
        raise TraitscopeError("That model predicts other traits than the one that scored the user.")
    for found in scorer.explain(posts, names, request.settings.explain.top):
        if abs(found.score - user[found.name]) > scorer.tolerance(found.name):
            raise TraitscopeError(
                f"{found.name} comes out as {found.score:.4f}, not as {user[found.name]:.4f}. "
                "The dump or the model has changed since: give the old one, or score again."
            )
        yield found
