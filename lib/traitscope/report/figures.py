"""The report's figures."""

import io
import math
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_BLUE = "#0072b2"
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "text.parse_math": False,
}
_PANELS_IN_A_ROW = 4


@rc_context(_STYLE)
def score_histograms(histograms: dict[str, list[int]]) -> str:
    """A panel for each score, as SVG."""
    columns = min(len(histograms), _PANELS_IN_A_ROW)
    rows = math.ceil(len(histograms) / columns)
    figure = Figure(figsize=(2.3 * columns, 1.9 * rows), layout="constrained")
    for number, (name, counts) in enumerate(histograms.items(), start=1):
        axes = figure.add_subplot(rows, columns, number, title=name, xlim=(0, 1))
        axes.stairs(counts, np.linspace(0, 1, len(counts) + 1), fill=True, color=_BLUE)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.supylabel("users", size="medium")
    return _svg(figure)


@rc_context(_STYLE)
def convergence(log_likelihoods: list[float]) -> str:
    figure = Figure(figsize=(4.6, 2.2), layout="constrained")
    axes = figure.add_subplot(xlabel="round", ylabel="log-likelihood per token")
    axes.plot(range(1, len(log_likelihoods) + 1), log_likelihoods, ".-", color=_BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.ticklabel_format(useOffset=False)
    return _svg(figure)


def _svg(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata={"Creator": None, "Date": None, "Type": None})
    document = buffer.getvalue()
    return document[document.index("<svg") :]
