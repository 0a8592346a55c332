"""The few lines that end a run."""

import textwrap
from typing import Any

from traitscope.report.page import REPORT
from traitscope.store.location import Location


def summary(manifest: dict[str, Any], folder: Location | None, *, has_report: bool) -> str:
    counts = manifest["counts"]
    rows = {
        "Read": f"{counts['read']:,}",
        "Kept": f"{counts['kept']:,} posts",
        "Dropped": _total_and_reasons(counts["dropped"]),
    }
    if users := manifest.get("users"):
        unscored = {status: n for status, n in users.items() if status != "ok"}
        rows["Scored"] = f"{users.get('ok', 0):,} of {sum(users.values()):,} users"
        if "den" in manifest["models"]:
            rows["Scored"] += " by DEN"
            if "slda" in manifest["models"]:
                rows["Scored"] += "; PEN scores all with an English post"
        rows["Not scored"] = _total_and_reasons(unscored)
    if unlogged := manifest["mlflow"]["unlogged"]:
        rows["Not logged"] = ", ".join(unlogged)
    rows["Time"] = f"{manifest['seconds']['total']:.1f} s"
    if folder:
        rows["Results"] = str(folder)
    if folder and has_report:
        rows["Report"] = str(folder / REPORT)
    lines = [f"{label:<11}{value}" for label, value in rows.items()]
    notes = [
        textwrap.fill(note, 100, break_long_words=False, break_on_hyphens=False)
        for note in manifest["notes"]
    ]
    return "\n".join(["", *lines, *([""] if notes else []), *notes])


def _total_and_reasons(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in ranked)
    return f"{sum(counts.values()):,} ({reasons})" if counts else "0"
