"""`traitscope ingest`, and the first stage of every other command."""

from traitscope.sources.audit import commonest_damage
from traitscope.sources.plan import Plan, plan_reading
from traitscope.spark.ingest import Dump, ingest
from traitscope.spark.labels import users_with_conflicts
from traitscope.workflows.request import Request
from traitscope.workflows.run import Run, running
from traitscope.workflows.workspace import Workspace

_NAMED_IN_NOTE = 3
_LISTED_IN_MANIFEST = 1000


def run(request: Request) -> None:
    with running(request) as job:
        dump = read_dump(job)
        job.output.add_table("posts", dump.files)
        if dump.labels is not None:
            with job.stage("labels", "Writing the labels"):
                job.write_table("labels", dump.labels)
                note_conflicting_labels(job, dump)


def read_dump(run: Run, plan: Plan | None = None, stored_bytes: int = 0) -> Dump:
    """The run's inputs as posts and labels. What became of them is recorded in the run."""
    plan = plan or plan_reading(run.request.inputs, run.settings.input)
    run.input_bytes = plan.likely_size + stored_bytes
    dump = read_planned(run, plan)
    run.counts = dump.counts
    return dump


def read_planned(space: Workspace, plan: Plan) -> Dump:
    space.fingerprint = plan.fingerprint
    with space.stage("read", "Reading the posts"):
        dump = ingest(space.spark, plan, space.checkpoint("read"))
    skipped = list(plan.skipped)
    space.facts |= {
        "inputs": dump.inputs,
        "damaged": dump.damaged,
        "skipped": skipped[:_LISTED_IN_MANIFEST],
    }
    if skipped:
        names = ", ".join(path.rpartition("/")[2] for path in skipped[:_NAMED_IN_NOTE])
        more = len(skipped) - _NAMED_IN_NOTE
        space.notes.append(
            f"Not read, since no posts or labels were recognised in them: {names}"
            + (f" and {more:,} more (see `skipped` in the manifest)." if more > 0 else ".")
        )
    if dump.damaged:
        space.notes.append(
            f"The manifest lists the damaged lines. {commonest_damage(dump.damaged)}"
        )
    if conflicts := dump.counts.dropped.get("id_conflict"):
        space.notes.append(
            f"{conflicts:,} posts were dropped for having the id of another post. "
            "If the ids are not unique, ignore them with --column post_id="
        )
    if space.settings.input.exclude_users and "excluded_user" not in dump.counts.dropped:
        space.notes.append("--exclude-users matched no post. Where a dump has no names, list ids.")
    return dump


def note_conflicting_labels(space: Workspace, dump: Dump) -> None:
    """For commands that use the labels; it costs a Spark job."""
    if dump.label_claims is not None and (users := users_with_conflicts(dump.label_claims)):
        space.notes.append(
            f"{users:,} users have labels that disagree; those labels are left empty."
        )
