"""Which models an incremental run uses: the folder's frozen topics, and today's DEN."""

from collections.abc import Collection
from dataclasses import dataclass

from traitscope.errors import TraitscopeError
from traitscope.slda.design import Designer
from traitscope.slda.model import SldaModel
from traitscope.tracking.registry import resolve_model
from traitscope.workflows.backlog import Backlog
from traitscope.workflows.den_stages import Den, prepare_den
from traitscope.workflows.run import Run
from traitscope.workflows.slda_stages import prepare_topics


@dataclass(frozen=True)
class Models:
    topics: SldaModel | Designer | None
    den: Den | None
    # Whether the stored posts are of no use, as their topics or their selection have changed.
    starts_afresh: bool

    def require_dumps(self, backlog: Backlog, read: Collection[str]) -> None:
        if self.starts_afresh and (lacking := sorted(backlog.dumps.keys() - read)):
            raise TraitscopeError(
                f"Other topics or filters need every dump again, and {len(lacking)} are gone or "
                f"unreadable, such as {lacking[0]}. Nothing was changed. Put them back, or use "
                "another --out."
            )


def choose_models(job: Run, backlog: Backlog) -> Models:
    request, stored = job.request, backlog.last.get("models", {})
    topics = _topics(job, stored.get("slda")) if request.only != "den" else None
    den = prepare_den(job, request.model) if request.only != "pen" else None
    if den and "den" in stored and not request.backfill:
        _compare_with_stored(job, den, backlog)
    versions = (models.get("slda", {}).get("version") for models in (job.models, stored))
    has_other_topics = len(set(versions)) > 1
    return Models(topics, den, has_other_topics or backlog.differs_in("selection"))


def _topics(job: Run, stored: dict[str, str] | None) -> SldaModel | Designer:
    asked = job.request.topics
    if not stored or (asked and job.request.backfill):
        return prepare_topics(job, asked)
    if (
        asked
        and (offered := resolve_model(asked, "slda", job.scratch).version) != stored["version"]
    ):
        job.notes.append(
            f"The topics stay frozen at {stored['version']}. --backfill changes to {offered}."
        )
    resolved = resolve_model(job.request.out, "slda", job.scratch / "stored")
    folder = job.output.folder / stored["folder"]
    job.output.keep(folder / path for path in folder.files_below())
    job.models["slda"] = stored
    return SldaModel.load(resolved.folder)


def _compare_with_stored(job: Run, den: Den, backlog: Backlog) -> None:
    before = backlog.last["models"]["den"]
    if den.version == before["version"]:
        return
    if den.description.trait_names != before["traits"]:
        raise TraitscopeError(
            f"{den.version} predicts other traits than {before['version']}, which scored "
            f"{job.request.out}. Add --backfill to score every user with it."
        )
    job.notes.append(
        f"The model is now {den.version}. Users without new posts keep the scores of "
        f"{before['version']}, as their den_version says, until a run with --backfill."
    )
