"""The one pipeline of a dump that has been read: fit, score posts, score users, report.

A one-off run starts from nothing. A night differs only in its `Update`: which posts are new, and
what the tables keep.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql import functions as F

from traitscope.pipeline.attributes import Joining
from traitscope.pipeline.distributed import (
    Measured,
    as_table,
    balanced,
    hardware_of,
    measure,
    overall,
    user_rows,
    user_table,
)
from traitscope.pipeline.periods import periods_table, review_periods
from traitscope.pipeline.reading import Dump
from traitscope.pipeline.reporting import Reporting
from traitscope.pipeline.run import Run
from traitscope.pipeline.scoring import ALL_TIME, PERIOD, USERS, Scoring
from traitscope.scorers.base import Fitted, Scorer
from traitscope.sources.attributes import AttributeTable
from traitscope.sources.kept import kept_names
from traitscope.sources.tasks import Tasks
from traitscope.spark.tables import Table, write_table
from traitscope.spark.workspace import Workspace
from traitscope.store.arrow_tables import parquet_files, with_columns
from traitscope.store.checkpoints import once
from traitscope.store.location import Location
from traitscope.store.manifest import Facts, ModelEntry
from traitscope.store.progress import Meter
from traitscope.store.results import StoredResults
from traitscope.store.schema import NAMES_TABLE
from traitscope.tracking.registry import ResolvedModel


class Update:
    """What a run does to its folder. This one replaces all that is there."""

    # The other posts of the authors of `new`, with their scores.
    earlier: Table | None = None
    keeps_counts = False
    # Whether the users table is a result, or serves the report alone.
    keeps_users = True
    # The results that the run goes on from.
    last: StoredResults | None = None

    def __init__(self, run: Run, dump: Dump) -> None:
        self.run, self.dump, self.new = run, dump, dump.posts

    @property
    def scanning(self) -> Tasks:
        """What passes over whole tables."""
        return self.run.tasks

    def earlier_entry(self, scorer: Scorer) -> ModelEntry | None:
        """What the manifest said of the scorer, if scores that it gave then will stay."""
        return None

    def keeps_copy(self, scorer: Scorer) -> bool:
        """Posts cannot be scored again without their text, so a model of posts stays with them."""
        return bool(scorer.post_schema)

    def store_model(self, scorer: Scorer, *, is_new: bool) -> ModelEntry:
        before = self.earlier_entry(scorer)
        entry = self._stored_entry(scorer, before, is_new=is_new)
        earlier = (before and before.precisions) or ()
        precisions = sorted({*earlier, *filter(None, [entry.precision])})
        if len(precisions) > 1:
            self.run.note(
                f"{scorer.title}'s encoder has computed in {' and '.join(precisions)} in "
                "different runs, which moves scores slightly. Use --backfill to score all "
                "users in one precision."
            )
        return entry.model_copy(update={"precisions": precisions or None})

    def _stored_entry(
        self, scorer: Scorer, before: ModelEntry | None, *, is_new: bool
    ) -> ModelEntry:
        if not before:
            is_kept = is_new or (scorer.saved and self.keeps_copy(scorer))
            return self.run.keep_model(scorer, is_new=is_new) if is_kept else scorer.entry()
        if before.folder:
            folder = self.run.output.folder / before.folder
            self.run.output.keep(folder / path for path in folder.files_below())
        return scorer.entry().model_copy(update=before.model_dump(include={"folder", "registered"}))

    def store_posts(self, measured: Measured, scoring: Scoring) -> Sequence[Location]:
        """Returns the files of the whole posts table."""
        self.run.output.add_table("posts", measured.posts.files)
        if self.keeps_users:
            self.run.output.add_table(NAMES_TABLE, self.dump.names)
        return measured.posts.files

    def store_users(self, table: str, rows: Table) -> Sequence[Location]:
        """Takes the rows of the users who were scored, and returns the whole table's files."""
        if self.keeps_users:
            self.run.output.add_table(table, rows.files)
        return rows.files

    def facts(self, posts: Sequence[Location]) -> Facts:
        return self.dump.facts


class PostsOnly(Update):
    keeps_users = False


@dataclass(frozen=True)
class ScoredPosts:
    """`scoring` is ready for `user_rows`: its scorers are fitted, saved, and on the executors."""

    scoring: Scoring
    measured: Measured
    facts: Facts


def score_update(
    update: Update,
    scorers: Sequence[Scorer],
    window: str = "",
    attributes: AttributeTable | None = None,
) -> Facts:
    """Stage every table and the report, and return what there is to commit."""
    run = update.run
    scored = score_posts(
        run,
        Scoring(scorers, window),
        update.new,
        earlier=update.earlier,
        entries=[update.earlier_entry(scorer) for scorer in scorers],
        keep_counts=update.keeps_counts,
    )
    scoring = scored.scoring
    models = {
        scorer.name: update.store_model(scorer, is_new=asked.needs_fit)
        for asked, scorer in zip(scorers, scoring.scorers, strict=True)
    }
    posts = update.store_posts(scored.measured, scoring)
    users, of_users = _score_users(update, scored)
    facts = update.facts(posts) | scored.facts | of_users | Facts(models=models)
    facts |= Joining(run.output, update.last, run.settings.input.pseudonymise, run.note).store(
        attributes
    )
    with run.stage("report", "Writing the report"):
        reporting = Reporting(
            run, update.scanning, scoring.scorers_of(USERS), posts, users, update.new, facts
        )
        return reporting.write(counts_users=update.keeps_users)


def score_posts(
    space: Workspace,
    scoring: Scoring,
    posts: Table,
    *,
    earlier: Table | None = None,
    entries: Sequence[ModelEntry | None] = (),
    keep_counts: bool = False,
) -> ScoredPosts:
    """Fit the scorers that need it, score the posts, and add them up by user.

    `entries` has what the last night's manifest said of each scorer.
    """
    asked, facts = scoring.scorers, Facts()
    fits = [scorer.fit(posts, space) if scorer.needs_fit else Fitted(scorer) for scorer in asked]
    placed = [
        fitted.scorer.on_executors(space, entry)
        for fitted, entry in zip(fits, entries or [None] * len(fits), strict=True)
    ]
    scoring, keep_text = replace(scoring, scorers=placed), space.settings.output.text
    scoring.require_distinct_columns(kept_names(space.settings.input))
    with space.stage("label", "Scoring posts") as progress:
        shape = scoring.window, keep_text, keep_counts, earlier and earlier.fingerprint
        measured = measure(
            scoring,
            posts,
            space.checkpoint("label", posts.fingerprint, _entries(scoring), shape),
            keep_text=keep_text,
            keep_counts=keep_counts,
            earlier=earlier,
            handed_on=[fitted.columns for fitted in fits if fitted.columns],
            calibrating=[scorer.name for scorer in asked if scorer.needs_fit],
            progress=progress,
        )
        final = [_as_saved(space, scorer, measured) for scorer in placed]
    for fitted, scorer in zip(fits, final, strict=True):
        facts |= fitted.facts | (scorer.encoder.facts if scorer.encoder else Facts())
    return ScoredPosts(replace(scoring, scorers=final), measured, facts)


def _as_saved(space: Workspace, scorer: Scorer, measured: Measured) -> Scorer:
    """A new fit is saved and loaded again, so that the run goes on as a later one would."""
    if scorer.name not in measured.corpus_sums:
        return scorer
    folder = space.scratch / scorer.name
    scorer.calibrated(measured.corpus_sums[scorer.name]).save(folder)
    return scorer.load(ResolvedModel.of_folder(folder, str(folder))).on_executors(space)


def _score_users(update: Update, scored: ScoredPosts) -> tuple[Sequence[Location], Facts]:
    """Store each table of users, and the periods. Returns the files of the users table."""
    run, scoring, facts, stored = update.run, scored.scoring, Facts(), {}
    for table in scoring.tables:
        scorers, folder = scoring.scorers_of(table), run.work / "finished" / table
        with run.stage(
            table, "Scoring users" if table == USERS else f"Writing {table}"
        ) as progress:
            with progress.of(scored.measured.states.n_rows, "users") as meter:
                rows = of_users = _finished(run, scored, table, folder / "rows", meter)
            if scoring.window:
                schema = rows.schema.remove(rows.schema.get_field_index(PERIOD))
                of_users = rows.mapped(overall, schema, folder / "overall")
            final = _as_stored(scoring, of_users, table, folder / "stored")
            stored[table] = update.store_users(table, final)
            for scorer in scorers:
                facts |= scorer.review(update.new, of_users, run)
        if name := scoring.period_table_of(table):
            with run.stage(name, f"Writing {name}"):
                traits = [trait for scorer in scorers for trait in scorer.traits]
                own = as_table(scoring, rows.rows.where(F.col(PERIOD) != ALL_TIME), table)
                new = Table.of(periods_table(own, scoring.window, traits), folder / "periods")
                periods = replace(new, files=update.store_users(name, new))
                if table == USERS:
                    facts |= review_periods(run, periods.rows, scoring.window, traits)
    return stored[USERS], facts


def _finished(run: Run, scored: ScoredPosts, table: str, folder: Location, meter: Meter) -> Table:
    """Reading texts is the costly part of a run, so it can be resumed."""
    scoring, states = scored.scoring, scored.measured.states
    readers = [scorer for scorer in scoring.scorers_of(table) if scorer.sample_size]
    if not readers:
        return user_table(scoring, states, table, folder, meter)

    def write(checkpoint: Location) -> None:
        # Only a transformer is slow enough to pay for Spark's evening out of the texts.
        if run.session and hardware_of(readers).has_transformer:
            evened = balanced(states, scored.measured.n_texts)
            write_table(user_rows(scoring, evened, table, meter), checkpoint / "rows")
        else:
            user_table(scoring, states, table, checkpoint / "rows", meter)

    once(checkpoint := run.checkpoint(table, states.fingerprint, _entries(scoring)), write)
    return Table(run.session, parquet_files(checkpoint / "rows"), scoring.row_schema(table))


def _as_stored(scoring: Scoring, rows: Table, table: str, folder: Location) -> Table:
    """In the work folder, without diagnostics, and with the versions that scored them."""
    versions, schema = scoring.versions_of(table), scoring.stored_schema(table)
    if schema == rows.schema and all(file.is_within(folder.parent) for file in rows.files):
        return rows

    def with_versions(batch: pa.RecordBatch) -> pa.Table:
        added = {name: pa.repeat(version, len(batch)) for name, version in versions.items()}
        return pa.table(with_columns(batch, added))

    return rows.mapped(with_versions, schema, folder)


def _entries(scoring: Scoring) -> list[ModelEntry]:
    """All that the scores depend on. Where a model was found does not matter."""
    return [scorer.entry().model_copy(update={"reference": ""}) for scorer in scoring.scorers]
