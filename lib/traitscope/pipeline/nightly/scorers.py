"""Which scorers a night uses, so that its scores belong with those of the nights before."""

from collections.abc import Sequence

from traitscope.errors import TraitscopeError
from traitscope.pipeline.nightly.backlog import Backlog
from traitscope.scorers.base import Request, Scorer
from traitscope.store.manifest import ModelEntry
from traitscope.store.results import StoredResults
from traitscope.tracking.registry import kept_model


def continued(asked: Sequence[Scorer], backlog: Backlog, request: Request) -> list[Scorer]:
    """A model that the folder keeps stays in use, unless a backfill names or fits another."""
    if not (last := backlog.last):
        return list(asked)
    scorers = [_frozen(scorer, last, backlog, request) for scorer in asked]
    if not backlog.is_backfill:
        stored = last.manifest.models
        if other := sorted(stored.keys() ^ {scorer.name for scorer in scorers}):
            raise TraitscopeError(
                f"This run and the earlier runs in {last.folder} differ in the scorer {other[0]}. "
                "Use the same scorers, or add --backfill to score every dump again with these."
            )
        for scorer in scorers:
            _compare(scorer, stored[scorer.name], last, request)
    return scorers


def needs_every_dump(scorers: Sequence[Scorer], backlog: Backlog) -> bool:
    """Whether the stored posts are of no use, since what is wanted of them needs their text."""
    if not backlog.last:
        return False
    stored, window = backlog.last.manifest.models, backlog.settings.score.window
    names = {scorer.name for scorer in scorers}
    return (
        backlog.has_other_selection
        or any(entry.post_scores and name not in names for name, entry in stored.items())
        or any(_reads_posts(s) and not _is_as_stored(s, stored.get(s.name)) for s in scorers)
        or (
            window not in ("", backlog.earlier_tables.window)
            and any(s.sample_size for s in scorers)
        )
    )


def _frozen(scorer: Scorer, last: StoredResults, backlog: Backlog, request: Request) -> Scorer:
    entry = last.manifest.models.get(scorer.name)
    if entry and not (entry.folder or backlog.is_backfill):
        return scorer.after(entry, request)
    if not (entry and entry.folder) or (backlog.is_backfill and not scorer.needs_fit):
        return scorer
    if not scorer.needs_fit and scorer.version != entry.version:
        request.note(
            f"{entry.title} stays frozen at {entry.version}. "
            f"--backfill changes to {scorer.version}."
        )
    kept = scorer.load(kept_model(last, scorer.name, request.scratch))
    if scorer.needs_fit and (successor := kept.successor(request)):
        lacking = backlog.dumps.keys() - backlog.inbox.stamps.keys()
        if backlog.is_backfill and not lacking:
            request.note(
                f"{entry.title} has moved from {kept.instrument} to {successor.instrument}. Do not "
                "compare its scores with those that you took from this folder before."
            )
            return successor
        request.note(
            f"{entry.title} stays with {kept.instrument}. --backfill scores every dump again by "
            f"{successor.instrument}"
            + (
                f", once the {len(lacking):,} that have left the inbox are back."
                if lacking
                else "."
            )
        )
    return kept.with_settings(request)


def _compare(scorer: Scorer, before: ModelEntry, last: StoredResults, request: Request) -> None:
    if _is_as_stored(scorer, before):
        return
    if _reads_posts(scorer):
        raise TraitscopeError(
            f"{scorer.title} is now {scorer.version}, and {before.version} scored the posts in "
            f"{last.folder}. Use that one, or add --backfill to score every dump again."
        )
    if list(scorer.traits) != before.traits:
        raise TraitscopeError(
            f"{scorer.version} predicts other traits than {before.version}, which scored "
            f"{last.folder}. Add --backfill to score every user with it."
        )
    request.note(
        f"{scorer.title} is now {scorer.version}. Users without new posts keep the scores of "
        f"{before.version}, as their {scorer.name}_version says, until a run with --backfill."
    )


def _is_as_stored(scorer: Scorer, entry: ModelEntry | None) -> bool:
    return bool(entry and not scorer.needs_fit and scorer.version == entry.version)


def _reads_posts(scorer: Scorer) -> bool:
    return bool(scorer.needs_fit or scorer.post_schema or scorer.counts_text)
