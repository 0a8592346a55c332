"""The few lines that end a run."""

import textwrap

from traitscope.report.page import REPORT
from traitscope.store.location import Location
from traitscope.store.manifest import Manifest


def summary(manifest: Manifest, notes: list[str], folder: Location | None) -> str:
    counts = manifest.counts
    rows = {
        "Read": f"{counts.read:,}",
        "Kept": f"{counts.kept:,} posts",
        "Dropped": _total_and_reasons(counts.dropped),
    }
    if users := manifest.users:
        rows["Scored"] = f"{users.get('ok', 0):,} of {sum(users.values()):,} users{_by(manifest)}"
        rows["Not scored"] = _total_and_reasons({k: n for k, n in users.items() if k != "ok"})
    if instruments := [model.instrument for model in manifest.models.values() if model.instrument]:
        rows["Instrument"] = "; ".join(instruments)
    if manifest.mlflow.unlogged:
        rows["Not logged"] = ", ".join(manifest.mlflow.unlogged)
    rows["Time"] = f"{manifest.seconds['total']:.1f} s"
    if folder:
        rows["Results"] = str(folder)
    if folder and REPORT in manifest.files:
        rows["Report"] = str(folder / REPORT)
    lines = [f"{label:<11}{value}" for label, value in rows.items()]
    notes = [
        textwrap.fill(note, 100, break_long_words=False, break_on_hyphens=False) for note in notes
    ]
    return "\n".join(["", *lines, *([""] if notes else []), *notes])


def _by(manifest: Manifest) -> str:
    """A user's status is that of the model that needs a minimum of words, if one ran."""
    models = manifest.models.values()
    demanding = " and ".join(model.title for model in models if model.min_words)
    others = (f"; {m.title} covers everyone who writes English" for m in models if m.post_scores)
    return f" by {demanding}{''.join(others)}" if demanding else ""


def _total_and_reasons(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in ranked)
    return f"{sum(counts.values()):,} ({reasons})" if counts else "0"
