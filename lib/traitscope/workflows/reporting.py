"""The report stage of the commands that have one."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from traitscope.report.dump_report import dump_report
from traitscope.report.page import REPORT
from traitscope.slda.model import SldaModel
from traitscope.spark.distributions import aggregate_scores
from traitscope.workflows.run import Run


def add_report(
    run: Run,
    slda: SldaModel | None,
    posts: DataFrame,
    users: DataFrame,
    traits: Sequence[str] = (),
) -> None:
    with run.stage("report", "Writing the report"):
        found = aggregate_scores(
            posts,
            users,
            slda.share_columns if slda else [],
            traits,
            slda.label_column if slda else None,
        )
        if slda:
            _record_counts(run, "labels", found.labels)
        if run.request.command == "score":
            _record_counts(run, "users", found.statuses)
        publish_report(run, dump_report(run.manifest(), slda, found))


def publish_report(run: Run, page: str) -> None:
    run.output.add_file(REPORT, page)
    run.tracker.log_text(REPORT, page)


def _record_counts(run: Run, what: str, counts: dict[str, int]) -> None:
    run.facts[what] = counts
    run.metrics |= {f"{what}.{value}": count for value, count in counts.items()}
