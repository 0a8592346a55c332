"""`traitscope score --incremental`. With nothing to do, it ends before Spark is even imported."""

from traitscope.workflows.backlog import Backlog
from traitscope.workflows.request import Request


def run(request: Request) -> None:
    backlog = Backlog.of(request)
    if backlog.is_empty:
        print(f"Nothing new to score. {backlog.waiting_note}".strip())
    else:
        from traitscope.workflows.increment import score_increment

        backlog = score_increment(backlog)
    backlog.report_broken()
