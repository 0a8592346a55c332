"""The report stage that `score` and `fit-topics` share."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from traitscope.report.page import render_report
from traitscope.slda.model import SldaModel
from traitscope.spark.distributions import histograms, value_counts
from traitscope.workflows.run import Run


def add_report(
    run: Run,
    slda: SldaModel | None,
    posts: DataFrame,
    users: DataFrame | None = None,
    traits: Sequence[str] = (),
) -> None:
    with run.stage("report", "Writing the report"):
        groups = [slda.share_columns if slda else [], list(traits)]
        of_users = {}
        if slda:
            _record_counts(run, "labels", value_counts(posts, slda.label_column))
        if users is not None:
            _record_counts(run, "users", value_counts(users, "status"))
            of_users = histograms(users, [name for group in groups for name in group])
        figures = [{name: of_users[name] for name in group} for group in groups if of_users]
        page = render_report(run.manifest(), slda, figures)
        run.output.add_file("report.html", page)
        run.tracker.log_text("report.html", page)


def _record_counts(run: Run, what: str, counts: dict[str, int]) -> None:
    run.facts[what] = counts
    run.metrics |= {f"{what}.{value}": count for value, count in counts.items()}
