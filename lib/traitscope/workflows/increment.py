"""The stages of an incremental run: new dumps are judged against the old, and merged in."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from traitscope.errors import TraitscopeError
from traitscope.slda.model import SldaModel
from traitscope.spark import history
from traitscope.spark.claims import CLAIMS, claims_of, is_new, judge, recount
from traitscope.spark.history import PLACED_POSTS, SAMPLES, Changes, StoredTable
from traitscope.spark.ingest import ingest
from traitscope.spark.samples import user_samples
from traitscope.spark.tables import materialise
from traitscope.spark.users import user_sums, users_table
from traitscope.store.checkpoints import digest_of
from traitscope.store.manifest import read_manifest
from traitscope.store.schema import POST_KEY, USER_KEY
from traitscope.workflows.backlog import Backlog
from traitscope.workflows.den_stages import Den, score_den
from traitscope.workflows.increment_models import Models, choose_models
from traitscope.workflows.ingest import read_dump
from traitscope.workflows.reporting import add_report
from traitscope.workflows.run import Run, running
from traitscope.workflows.slda_stages import label_posts

_BYTES_OF_A_POST = 200


def score_increment(backlog: Backlog) -> Backlog:
    """Returns the backlog that was worked off, which knows the dumps that failed."""
    with running(backlog.request) as job:
        # Another run may have ended between the look at the inbox and the lease.
        if (last := read_manifest(job.output.folder) or {}).get("incremental") and (
            last["run_id"] != backlog.last.get("run_id")
        ):
            backlog = Backlog.of(backlog.request)
        _Increment(job, backlog, choose_models(job, backlog)).run()
    return backlog


class _Increment:
    def __init__(self, job: Run, backlog: Backlog, models: Models) -> None:
        self._job, self._backlog, self._models = job, backlog, models
        self._max_posts = models.den.description.den.max_posts if models.den else 0
        self._id_conflicts = 0

    def run(self) -> None:
        job, backlog, den = self._job, self._backlog, self._models.den
        stored_bytes = _BYTES_OF_A_POST * backlog.last.get("incremental", {}).get("posts", 0)
        arrivals = read_dump(job, backlog.plan, stored_bytes).posts
        read = self._dumps_read()
        job.fingerprint = digest_of(
            job.fingerprint, backlog.last.get("run_id"), job.request.backfill
        )
        posts_table, samples_table = self._table("posts"), self._table("state/samples")
        with job.stage("merge", "Comparing with earlier dumps"):
            stored_posts, stored_samples = (
                posts_table.rows(PLACED_POSTS),
                samples_table.rows(SAMPLES),
            )
            changes = Changes(self._judge(arrivals, read), stored_posts, job.output.work)
            if job.request.backfill:
                changes.touch(stored_posts)
            held = history.held_texts(stored_samples, arrivals) if den else None
            arrivals = self._with_earlier(arrivals, changes.sources_to_read(held, self._max_posts))
            added = materialise(changes.added(arrivals), job.output.work / "added")

        slda, labelled = self._label(added)
        with job.stage("posts", "Writing posts"):
            if self._models.starts_afresh:
                posts_table = self._table("posts", is_dropped=True)
            posts = posts_table.replace(changes.gone, POST_KEY, labelled)
            own_posts = posts.join(changes.users, USER_KEY, "left_semi")
        traits = None
        if den:
            with job.stage("samples", "Storing the users' samples"):
                texts = changes.samples(
                    history.held_texts(stored_samples, arrivals), self._max_posts
                )
                texts = materialise(texts, job.output.work / "texts")
                samples_table.replace(changes.users, USER_KEY, texts)
            traits = self._score(den, own_posts, texts, added)

        with job.stage("users", "Writing users"):
            rows = users_table(user_sums(own_posts, slda), slda, traits, job.versions)
            users_before = self._table("users", is_dropped=job.request.backfill)
            users = users_before.replace(changes.users, USER_KEY, rows)
            self._record(read, changes.users.count(), posts.count())
        add_report(job, slda, posts, users, den.description.trait_names if den else [])

    def _table(self, name: str, *, is_dropped: bool = False) -> StoredTable:
        files = [] if is_dropped else self._backlog.files(name)
        return StoredTable(self._job.spark, self._job.output, name, files)

    def _dumps_read(self) -> dict[str, str]:
        backlog, failures = self._backlog, self._backlog.inbox.failures
        failed = failures.broken.keys() | failures.waiting
        read = {path: stamp for path, stamp in backlog.plan.stamps.items() if path not in failed}
        self._models.require_dumps(backlog, read)
        if not backlog.last and not self._job.counts.kept:
            backlog.report_broken()
            raise TraitscopeError("The inbox holds no post yet, so nothing was written.")
        return read

    def _judge(self, arrivals: DataFrame, read: dict[str, str]) -> DataFrame:
        job, table = self._job, self._table("state/claims")
        claims = judge(table.rows(CLAIMS), claims_of(arrivals), read, self._backlog.opted_out)
        claims = materialise(claims, job.output.work / "judged")
        staying = claims.where(~F.col("is_gone"))
        gone = claims.where(F.col("is_gone") & ~is_new())
        table.revise(gone, staying, staying.where(is_new()).select(CLAIMS.names))
        job.counts, self._id_conflicts = recount(claims, job.counts)
        # An earlier post that loses to a new one is in no count of tonight's.
        if self._id_conflicts > self._backlog.last.get("incremental", {}).get("id_conflicts", 0):
            job.notes.append(
                f"{self._id_conflicts:,} posts so far are left out for having the id of a post in "
                "another dump. If the ids are not unique, add --column post_id= --backfill"
            )
        return claims

    def _with_earlier(self, arrivals: DataFrame, sources: set[str]) -> DataFrame:
        """Also the posts of earlier dumps, where the stored state does not suffice."""
        job, backlog = self._job, self._backlog
        at_hand = (sources & backlog.inbox.stamps.keys()) - backlog.inbox.other_than(backlog.dumps)
        if lost := sorted(sources - at_hand):
            job.notes.append(
                f"Some users were scored without posts that they still have in {len(lost)} dumps "
                f"that have left the inbox, such as {lost[0]}. Put those back, and use --backfill."
            )
        job.fingerprint = digest_of(job.fingerprint, sorted(at_hand))
        if not at_hand:
            return arrivals
        plan = backlog.inbox.plan(at_hand)
        earlier = ingest(job.spark, plan, job.checkpoint("reread", plan.fingerprint))
        return arrivals.unionByName(earlier.posts)

    def _label(self, added: DataFrame) -> tuple[SldaModel | None, DataFrame]:
        job, topics = self._job, self._models.topics
        if not topics:
            return None, added if job.settings.output.text else added.drop("text")
        model, _, labelled, _ = label_posts(job, topics, added)
        return model, labelled.withColumn("slda_version", F.lit(job.versions["slda"]))

    def _score(self, den: Den, posts: DataFrame, texts: DataFrame, added: DataFrame) -> DataFrame:
        samples = user_samples(posts, self._max_posts, texts)
        return score_den(self._job, den, samples, added, texts.count())

    def _record(self, read: dict[str, str], users_scored: int, all_posts: int) -> None:
        job, backlog = self._job, self._backlog
        figures = {"new_dumps": len(read), "users_updated": users_scored, "posts": all_posts}
        job.facts["incremental"] = {
            **figures,
            **backlog.conditions,
            "id_conflicts": self._id_conflicts,
            "dumps": backlog.dumps | read,
            "broken": backlog.inbox.failures.broken,
            "waiting": sorted(backlog.inbox.failures.waiting),
        }
        figures["broken_dumps"] = len(backlog.inbox.failures.broken)
        job.metrics |= {f"incremental.{name}": value for name, value in figures.items()}
        summary = (
            f"New dumps: {len(read):,}. Users updated: {users_scored:,}. All posts: {all_posts:,}."
        )
        job.notes[:0] = filter(None, [summary, backlog.waiting_note])
