"""Starts the pipeline for `score`. A night with nothing to do ends before Spark is imported."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from traitscope.pipeline.attributes import add_attributes, are_stored
from traitscope.pipeline.nightly.backlog import Backlog, report_broken, waiting_note
from traitscope.settings.loading import Settings
from traitscope.sources.attributes import AttributeTable
from traitscope.sources.kept import kept_names
from traitscope.store.location import Location
from traitscope.store.output import INCREMENTAL, Output, require_commits

if TYPE_CHECKING:
    from traitscope.pipeline.run import Run
    from traitscope.scorers.base import Scorer
    from traitscope.scorers.registry import OwnScorer


@dataclass(frozen=True)
class ScoreJob:
    inputs: list[str]
    out: str
    settings: Settings
    model: str | None
    topics: str | None
    only: str | None
    own_scorers: Sequence["OwnScorer"]

    def run_once(self) -> None:
        from traitscope.pipeline.reading import read_dump
        from traitscope.pipeline.run import plan_input, running
        from traitscope.pipeline.score import Update, score_update
        from traitscope.store.arrow_tables import WORKING_CODEC

        attributes = self._attributes
        plan = plan_input(self.inputs, self.out, self.settings)
        has_periods = bool(self.settings.score.window)
        with running(
            "score",
            self.inputs,
            self.out,
            self.settings,
            plan.likely_size,
            will_query=has_periods,
            # A scorer of the user's may ask for a table's `rows`.
            needs_spark=has_periods or bool(self.own_scorers),
        ) as run:
            scorers = self._scorers(run)
            update = Update(run, read_dump(run, replace(plan, codec=WORKING_CODEC)))
            run.commit(score_update(update, scorers, self.settings.score.window, attributes))

    def run_night(self, *, is_backfill: bool) -> None:
        folder = require_commits(Location.of(self.out))
        backlog = Backlog(self.inputs, folder, self.settings, self.only, is_backfill).checked()
        attributes = self._attributes
        if not backlog.is_empty:
            report_broken(self._work_off(backlog))
            return
        if attributes and backlog.last and not are_stored(attributes, backlog.last):
            print("\n".join(add_attributes(backlog.last, attributes)))
        Output(folder, INCREMENTAL).finish_tidying()
        files, failures = len(backlog.inbox.stamps), backlog.inbox.failures
        waiting = waiting_note(failures.waiting)
        print(f"Nothing new to score, of {files:,} files in the inbox. {waiting}".strip())
        report_broken(failures.broken)

    @cached_property
    def _attributes(self) -> AttributeTable | None:
        """Read before any work is done, so that a fault in the file shows at once."""
        path = self.settings.score.attributes
        return AttributeTable.read(path, self.settings.input) if path else None

    def _work_off(self, backlog: Backlog) -> dict[str, str]:
        """Returns the dumps that are broken, each with its reason."""
        from traitscope.pipeline.nightly.night import Night
        from traitscope.pipeline.nightly.scorers import continued
        from traitscope.pipeline.run import running
        from traitscope.pipeline.score import score_update

        size = backlog.likely_size
        with running("score", self.inputs, self.out, self.settings, size, kind=INCREMENTAL) as run:
            backlog = backlog.renewed()
            kept = backlog.last.manifest.models if backlog.last else ()
            scorers = continued(self._scorers(run, kept), backlog, run.request())
            night = Night(run, backlog, scorers)
            run.commit(score_update(night, scorers, self.settings.score.window, self._attributes))
        return night.broken

    def _scorers(self, run: "Run", kept: Collection[str] = ()) -> list["Scorer"]:
        from traitscope.pipeline.scoring import Scoring
        from traitscope.scorers.registry import BUILT_IN, requested_scorers

        request = run.request(model=self.model, topics=self.topics, only=self.only, kept=kept)
        scorers = requested_scorers(request, self.own_scorers)
        Scoring(scorers).require_distinct_columns(kept_names(self.settings.input))
        # A mistake in a user's own code shows here, and not on an executor after the reading.
        Scoring([s for s in scorers if s.name not in BUILT_IN and not s.needs_fit]).rehearse()
        return scorers
