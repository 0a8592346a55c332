"""`report.html`: one file that opens offline, made of aggregates alone."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from traitscope.limits_of_use import ABOUT_PSYCHOTICISM, LIMITS_OF_USE
from traitscope.report import figures
from traitscope.report.display import listing, masked
from traitscope.slda.model import SldaModel

# A distribution of fewer users would show individuals.
SMALLEST_GROUP = 10


def render_report(
    manifest: dict[str, Any], slda: SldaModel | None, histograms: list[dict[str, list[int]]]
) -> str:
    """`histograms` has a group of users' scores for each model."""
    environment = Environment(
        loader=PackageLoader("traitscope.report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"number": "{:,}".format, "listing": listing, "masked": masked}
    shown = [
        {name: counts for name, counts in group.items() if sum(counts) >= SMALLEST_GROUP}
        for group in histograms
    ]
    likelihoods = slda.fit["log_likelihoods"] if slda else []
    return environment.get_template("report.html").render(
        run=manifest,
        slda=slda,
        distributions=[figures.score_histograms(group) for group in shown if group],
        convergence=figures.convergence(likelihoods) if likelihoods else None,
        smallest_group=SMALLEST_GROUP,
        limits_of_use=LIMITS_OF_USE,
        about_psychoticism=ABOUT_PSYCHOTICISM,
    )
