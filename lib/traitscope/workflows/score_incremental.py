"""`traitscope score --incremental`. With nothing to do, it ends before Spark is even imported."""

from traitscope.errors import TraitscopeError
from traitscope.store.location import Location
from traitscope.store.output import INCREMENTAL, Output
from traitscope.workflows.backlog import Backlog
from traitscope.workflows.request import Request


def run(request: Request) -> None:
    if request.settings.score.window or request.settings.score.has_categories:
        raise TraitscopeError(
            "--window, --categories and --dictionary need the text of all posts, of which "
            "--incremental keeps only a sample. Score the inbox without it, into another --out."
        )
    backlog = Backlog.of(request)
    if backlog.is_empty:
        Output(Location.of(request.out), INCREMENTAL).finish_tidying()
        files = len(backlog.inbox.stamps)
        print(
            f"Nothing new to score, of {files:,} files in the inbox. {backlog.waiting_note}".strip()
        )
    else:
        from traitscope.workflows.increment import score_increment

        backlog = score_increment(backlog)
    backlog.report_broken()
