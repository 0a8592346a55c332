"""What DEN adds to the report."""

from typing import Any

from traitscope.report import score_charts
from traitscope.report.aggregates import MOST_SCORES, Aggregates, Score
from traitscope.report.chart import INDIGO, Chart
from traitscope.report.drift_notes import (
    ABOUT_DRIFT,
    drift_notes,
    has_little_text,
    is_out_of_domain,
)
from traitscope.report.dump_report import ReportPart, score_figures
from traitscope.report.page import Tile

Drift = dict[str, dict[str, Any]]

_TITLE = "DEN"
_DEFINITION = (
    "is a neural network that learnt from users with known traits, and scores a user from "
    "their posts. For a class, such as a Myers-Briggs letter, the score is its probability. "
    "It is “out of domain” on subjects or languages unlike those that it learnt from."
)
_ALL_AT_ONCE = (
    "DEN scores all of a user's text at once. So its periods and communities differ by "
    "who took part in them, and do not show users changing."
)


def den_part(scores: list[Score], min_words: int, drift: Drift, found: Aggregates) -> ReportPart:
    scored, need = found.statuses.get("ok", 0), f"have DEN scores, which need {min_words:,}"
    was_compared = any("range" in each for each in drift.values())
    tiles = [Tile(f"{scored:,}", f"of {found.users:,} {need} words")]
    if is_out_of_domain(drift):
        tiles.append(Tile("Out of domain", "unlike DEN's training data", "doubtful"))
        verdict = " ".join(drift_notes(drift))
    elif has_little_text(drift):
        tiles.append(Tile("Little text", "so DEN is less accurate", "doubtful"))
        verdict = " ".join(drift_notes(drift))
    elif was_compared:
        tiles.append(Tile("In domain", "like DEN's training data", "good"))
        verdict = "In subjects and amount, this text is like DEN's training data."
    else:
        verdict = "This run scored too few users, or the model says too little, to judge DEN."
    evidence: list[str | Chart | None] = [ABOUT_DRIFT if was_compared else None]
    evidence.append(score_charts.drift(drift))
    if english := drift.get("english_share"):
        evidence.append(
            "{dump:.1%} of the posts are English, against {training:.1%} in DEN's training "
            "data.".format(**english)
        )
    figures = score_figures(scores, _TITLE, found, [INDIGO] * MOST_SCORES)
    return ReportPart(
        _TITLE,
        _DEFINITION,
        tiles=tiles,
        coverage=f"{scored:,} of {found.users:,} users {need} English words (den.min_words).",
        decides_status=True,
        figures=[_ALL_AT_ONCE, *figures] if figures else [],
        verdict=verdict,
        evidence=evidence,
    )
