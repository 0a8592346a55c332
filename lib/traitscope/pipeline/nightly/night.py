"""A night's update: new dumps are judged against the old, and merged into the stored tables.

Beside the results, `state/` keeps what later nights need in place of the dumps: each post's claims
and counts, a sample of each user's texts, and the erased accounts. Sieves pick out the stored rows
with tonight's ids and users, so that Spark joins only those.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from traitscope.errors import TraitscopeError
from traitscope.pipeline.distributed import Measured
from traitscope.pipeline.nightly.backlog import (
    ERASURES_TABLE,
    Backlog,
    report_broken,
    waiting_note,
)
from traitscope.pipeline.nightly.changes import PLACED_POSTS, SAMPLED_CLAIMS, Changes
from traitscope.pipeline.nightly.claims import Judge, Reopened, is_gone, is_new, recount
from traitscope.pipeline.nightly.samples import SAMPLES
from traitscope.pipeline.nightly.scorers import needs_every_dump
from traitscope.pipeline.nightly.sieve import Sieve
from traitscope.pipeline.nightly.stored_files import PLACE
from traitscope.pipeline.nightly.stored_tables import StoredTable
from traitscope.pipeline.nightly.touched_users import TouchedUsers
from traitscope.pipeline.nightly.twins import without_twins
from traitscope.pipeline.nightly.upgrade import hide_names
from traitscope.pipeline.reading import note_opt_outs, opt_outs_of, read_dump, read_quietly
from traitscope.pipeline.run import Run
from traitscope.pipeline.score import Update
from traitscope.pipeline.scoring import Scoring
from traitscope.scorers.base import Scorer
from traitscope.sources.erasure import Erasures
from traitscope.sources.kept import kept_fields
from traitscope.sources.pseudonyms import real_path, stored_path
from traitscope.sources.tasks import Tasks, Threads
from traitscope.spark.session import local_cores
from traitscope.spark.tables import Table, read_table
from traitscope.spark.tasks import bytes_of, on_each
from traitscope.store.arrow_tables import parquet_files, write_parquet
from traitscope.store.checkpoints import digest_of
from traitscope.store.location import Location
from traitscope.store.manifest import Counts, Facts, ModelEntry, Nights
from traitscope.store.results import count_rows
from traitscope.store.schema import CLAIMS, POST_KEY, POSTS, USER_KEY

# One task judges the claims of about this many posts.
_CLAIMS_IN_A_TASK = 500_000
_SMALL_NIGHT_BYTES, _HELD_AT_ONCE_BYTES = 2**25, 2**27
_ID, _SOURCE = pa.schema([CLAIMS.field("post_id")]), CLAIMS.field("source")


class _Settled(NamedTuple):
    """The claims with the `ids` that are in question, each with its fate, and what follows."""

    ids: Sieve
    claims: DataFrame
    erasures: Erasures
    counts: Counts
    id_conflicts: int


class Night(Update):
    """Making one reads the new dumps, and settles which posts come and go."""

    keeps_counts = True

    def __init__(self, run: Run, backlog: Backlog, scorers: Sequence[Scorer]) -> None:
        self._backlog, self._scoring = backlog, Scoring(scorers, run.settings.score.window)
        self.last = backlog.last
        self._starts_afresh = needs_every_dump(scorers, backlog)
        self._require_dumps(backlog.plan.stamps)
        super().__init__(run, read_dump(run, backlog.plan))
        failures, audit = backlog.inbox.failures, self.dump.audit
        self._waiting = failures.waiting.union(audit.waiting)
        self.broken = failures.broken | audit.broken
        failed = self._waiting | self.broken.keys()
        self._read = {path: s for path, s in backlog.plan.stamps.items() if path not in failed}
        self._require_dumps(self._read)
        if not backlog.last and not audit.counts.kept:
            report_broken(self.broken)
            raise TraitscopeError("The inbox holds no post yet, so nothing was written.")
        with run.stage("merge", "Comparing with earlier dumps"):
            self._posts = self._table_of_dumps("posts")
            self._claims = self._table_of_dumps("state/claims")
            self._settled = self._settle()
            placed = self._posts.select(self._settled.ids, PLACED_POSTS).rows
            self._changes = Changes(
                self._settled.claims, placed, run.work, touches_all=backlog.is_backfill
            )
            self._users = self._sieve(self._changes.users.files, "user_id")
            self.new, self.earlier = self._posts_to_score()
        # Scoring a small night leaves cores idle. Only fitted scorers know their columns.
        self._others = {
            table: run.meanwhile(self._of_other_users, table, self._scoring.stored_schema(table))
            for table in (() if any(s.needs_fit for s in scorers) else self._scoring.tables)
        }

    def earlier_entry(self, scorer: Scorer) -> ModelEntry | None:
        last = self._backlog.last
        is_scored_anew = self._starts_afresh or (self._backlog.is_backfill and scorer.sample_size)
        return last.manifest.models.get(scorer.name) if last and not is_scored_anew else None

    def keeps_copy(self, scorer: Scorer) -> bool:
        """A model that an earlier night fitted is nowhere else."""
        last = self._backlog.last
        before = last.manifest.models.get(scorer.name) if last else None
        return bool(before and before.folder) or super().keeps_copy(scorer)

    def store_posts(self, measured: Measured, scoring: Scoring) -> list[Location]:
        gone = self._changes.gone.rows
        versions = {f"{s.name}_version": F.lit(s.version) for s in scoring.scorers if s.post_schema}
        with self.run.stage("posts", "Writing posts"):
            if scoring.count_schema:
                counts = self._table("state/counts", is_dropped=self._starts_afresh)
                counted = Table.of(measured.counts.rows, self.run.work / "counts")
                counts.without(gone, POST_KEY, self._settled.ids, counted.schema).add(counted)
            added = measured.posts.rows.withColumns(versions) if versions else measured.posts.rows
            return self._lasting_posts.revise(gone, added)

    def store_users(self, table: str, rows: Table) -> list[Location]:
        ready = self._others.get(table)
        return (ready.result() if ready else self._of_other_users(table, rows.schema)).add(rows)

    def _of_other_users(self, table: str, schema: pa.Schema) -> StoredTable:
        stored = self._table(table, is_dropped=self._backlog.is_backfill)
        return stored.without(self._changes.users.rows, USER_KEY, self._users, schema)

    def facts(self, posts: Sequence[Location]) -> Facts:
        run, backlog, settled = self.run, self._backlog, self._settled
        nights = Nights(
            new_dumps=len(self._read),
            users_updated=count_rows(self._changes.users.files),
            posts=count_rows(posts),
            id_conflicts=settled.id_conflicts,
            selection=backlog.selection,
            pseudonyms=backlog.pseudonyms_fingerprint,
            dumps=backlog.dumps | self._read,
            broken=self.broken,
            waiting=sorted(self._waiting),
            outdated=sorted(backlog.outdated - self._read.keys()),
        )
        figures = nights.model_dump(include={"new_dumps", "users_updated", "posts"})
        figures["broken_dumps"] = len(self.broken)
        run.log_metrics({f"incremental.{name}": value for name, value in figures.items()})
        run.note(
            f"New dumps: {nights.new_dumps:,}. Users updated: {nights.users_updated:,}. "
            f"All posts: {nights.posts:,}."
        )
        if self._waiting:
            run.note(waiting_note(self._waiting), names_files=True)
        own = Facts(
            counts=settled.counts, opt_outs=opt_outs_of(settled.erasures), incremental=nights
        )
        return self.dump.facts | own

    @property
    def scanning(self) -> Tasks:
        """A small night mostly passes over stored tables, for which no worker need start."""
        tasks = self.run.tasks
        is_small = not self._takes_all and self._backlog.likely_size <= _SMALL_NIGHT_BYTES
        return Threads(local_cores(self.run.spark)) if is_small and tasks.is_local else tasks

    @property
    def _takes_all(self) -> bool:
        """Whether sieves would spare nothing. Format 1 did not remember whom it had erased."""
        last = self._backlog.last
        return not last or self._backlog.is_backfill or last.manifest.format_version == 1

    @property
    def _lasting_posts(self) -> StoredTable:
        return self._table("posts", is_dropped=True) if self._starts_afresh else self._posts

    def _sieve(self, files: Sequence[Location], column: str) -> Sieve:
        return Sieve(column) if self._takes_all else Sieve.of(self.scanning, files, column)

    def _require_dumps(self, readable: dict[str, str]) -> None:
        if self._starts_afresh and (lacking := sorted(self._backlog.dumps.keys() - readable)):
            raise TraitscopeError(
                "Changing the topics, scorers or filters means reading every dump again, but "
                f"{len(lacking)} are missing or unreadable, such as {lacking[0]}. Nothing was "
                "changed. Put them back, or use another --out."
            )

    def _table(self, name: str, *, is_dropped: bool = False) -> StoredTable:
        files = [] if is_dropped else self._backlog.files(name)
        return StoredTable(self.run.spark, self.scanning, self.run.output, name, files)

    def _table_of_dumps(self, name: str) -> StoredTable:
        """One with a `source`, which format 1 did not seal."""
        table, last, pseudonyms = self._table(name), self._backlog.last, self.dump.plan.pseudonyms
        if not (last and pseudonyms and last.manifest.format_version == 1):
            return table
        folder = self.run.work / "upgraded" / name
        on_each(
            self.run.tasks,
            table.files,
            lambda file: hide_names(file.location, folder / file.location.name, pseudonyms),
        )
        return StoredTable(
            self.run.spark, self.scanning, self.run.output, name, parquet_files(folder)
        )

    def _settle(self) -> _Settled:
        """Also stores the erasures, and the claims that may still count."""
        run, backlog, erasures = self.run, self._backlog, self.dump.erasures
        # One claim can give an account away, whose others are then in question too.
        for attempt in count():
            known = erasures
            ids, claims, erasures = self._judge(known, run.work / "judged" / str(attempt))
            if erasures == known:
                break
        added = claims.where(is_new() & ~is_gone()).select(CLAIMS.names)
        self._claims.revise(claims.where(is_gone() & ~is_new()), added)
        if erasures:
            write_parquet(run.work / "erasures.parquet", erasures.to_arrow())
            run.output.add_table(ERASURES_TABLE, [run.work / "erasures.parquet"])
        note_opt_outs(run, erasures, read_all=backlog.is_backfill or not backlog.last)
        counts, more_conflicts = recount(claims, self.dump.audit.counts)
        id_conflicts = more_conflicts + (backlog.nights.id_conflicts if backlog.nights else 0)
        # An earlier post that loses to a new one is in no count of tonight's.
        if more_conflicts > 0:
            run.note(
                f"{id_conflicts:,} posts so far are left out for having the id of a post in "
                "another dump. If the ids are not unique, add --column post_id= --backfill"
            )
        return _Settled(ids, claims, erasures, counts, id_conflicts)

    def _judge(self, erasures: Erasures, folder: Location) -> tuple[Sieve, DataFrame, Erasures]:
        """The ids in question, and what `Judge.all_claims` makes of the claims with those."""
        backlog, context, dump = self._backlog, self.run.spark.sparkContext, self.dump
        paths = sorted(backlog.dumps | self._read)
        source = {path: stored_path(path, dump.plan.pseudonyms) for path in paths}
        order = {name: place for place, name in enumerate(source.values())}
        read_again = [source[path] for path in self._read if path in backlog.dumps]
        changed = {s.file.location.identity for s in dump.plan.sources if s.was_read_otherwise}
        anew = [source[path] for path in self._read if path in changed]
        outdated = [source[path] for path in backlog.outdated if anew and path not in self._read]
        files = list(dump.posts.files)
        reopened = Reopened(read_again + outdated, erasures - backlog.remembered)
        if reopened and not self._takes_all:
            files += self._claims.select(reopened, _ID).files
        ids = self._sieve(files, "post_id")
        stored, new = self._claims.select(ids, CLAIMS), dump.posts.rows.select(CLAIMS.names)
        size = dump.audit.counts.read + stored.n_rows
        tasks = max(context.defaultParallelism, size // _CLAIMS_IN_A_TASK)
        judge = Judge(order, read_again, erasures)
        claims, erasures = judge.all_claims(stored.rows, new, tasks, folder / "all")
        if outdated:
            claims = Table.of(without_twins(claims, outdated, anew), folder / "twins").rows
        return ids, claims, erasures

    def _posts_to_score(self) -> tuple[Table, Table | None]:
        """Those that come, and the others of the touched users, with what is kept of their text."""
        run, changes, scoring, last = self.run, self._changes, self._scoring, self._backlog.last
        columns = [*(field for field in POSTS if field.name != "text"), *scoring.post_schema]
        touched, again = self._gather_touched(pa.schema([*columns, _SOURCE]))
        arrivals = self.dump.posts.rows.unionByName(again.rows) if again else self.dump.posts.rows
        before = (
            last and last.manifest.run_id,
            self._backlog.is_backfill,
            again and again.fingerprint,
        )
        fingerprint = digest_of(self.dump.posts.fingerprint, *before)
        added = pa.schema([*POSTS, *kept_fields(self.dump.audit.kept), _SOURCE])
        new = Table.written(changes.added(arrivals), added, run.work / "added", fingerprint)
        if scoring.sample_size:
            gone = read_table(run.spark, touched.files("gone"), PLACE)
            self._table("state/samples").revise_with(gone, touched.files("added"), SAMPLES)
            columns.append(POSTS.field("text"))
        others = Table(run.spark, touched.files("posts"), pa.schema(columns), fingerprint)
        if not (others.files and scoring.count_schema):
            return new, others if others.files else None
        schema = pa.schema([*map(POSTS.field, POST_KEY), *scoring.count_schema])
        counts = self._table("state/counts").select(self._sieve(others.files, "post_id"), schema)
        counted = others.rows.join(counts.rows, POST_KEY)
        schema = pa.schema([*columns, *scoring.count_schema])
        return new, Table.written(counted, schema, run.work / "earlier", fingerprint)

    def _gather_touched(self, columns: pa.Schema) -> tuple[TouchedUsers, Table | None]:
        """With those columns of their posts; and the earlier dumps that had to be read again."""
        run, changes, scoring = self.run, self._changes, self._scoring
        tables = {"users": changes.users, "gone": changes.gone}
        tables["posts"] = self._lasting_posts.select(self._users, columns)
        if scoring.sample_size:
            tables["claims"] = self._claims.select(self._users, SAMPLED_CLAIMS)
            tables["samples"] = self._table("state/samples").select(self._users, SAMPLES)
            tables["coming"] = changes.coming

        def gather(name: str, arrived: Sequence[Location]) -> tuple[TouchedUsers, set[str]]:
            touched = TouchedUsers(run.work / name, scoring.sample_size, scoring.window)
            texts = {"arrived": Table(run.spark, arrived, SAMPLES)} if scoring.sample_size else {}
            # Prolific users bring more than the night's size tells, and the driver would hold it.
            is_small = bytes_of(*(each.files for each in tables.values())) <= _HELD_AT_ONCE_BYTES
            return touched, touched.gather(self.scanning if is_small else run.tasks, tables | texts)

        touched, lacking = gather("gathered", self.dump.posts.files)
        again = self._read_again(lacking | changes.sources_of_returning()) if self.last else None
        if again and lacking:
            touched, _ = gather("gathered-again", [*self.dump.posts.files, *again.files])
        return touched, again

    def _read_again(self, sources: set[str]) -> Table | None:
        """Earlier dumps, where the stored state does not suffice."""
        inbox, wanted = self._backlog.inbox, set(map(real_path, sources))
        at_hand = (wanted & inbox.stamps.keys()) - inbox.other_than(self._backlog.dumps)
        if lost := sorted(wanted - at_hand):
            self.run.note(
                f"Some users were scored without some of their posts, because {len(lost)} "
                "dumps that hold them have left the inbox. Put those back, and use "
                "--backfill."
            )
            self.run.note(f"One of those dumps is {lost[0]}.", names_files=True)
        if not at_hand:
            return None
        plan = replace(inbox.plan(at_hand), earlier_kinds=self.dump.audit.kept)
        return read_quietly(self.run, plan, "reread").posts
