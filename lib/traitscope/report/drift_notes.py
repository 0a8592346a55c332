"""What the summary and the report say of a dump that is unlike the training data."""

from collections.abc import Iterator
from typing import Any

_TITLES = {
    "english_share": "share of English posts",
    "post_length": "tokens in a post",
    "text_length": "tokens read of a user",
    "dictionary_coverage": "dictionary words per token",
    "embedding": "drift of the posts' meaning",
}


def drift_title(measure: str) -> str:
    return _TITLES.get(measure) or measure.replace("_percentile", " percentile")


def drift_notes(drift: dict[str, dict[str, Any]]) -> Iterator[str]:
    differences = [
        f"{drift_title(name)} ({_short(found['dump'])}, against {_short(found['training'])})"
        for name, found in drift.items()
        if found["has_drifted"]
    ]
    if differences:
        yield (
            "DEN is out of its domain, so trust its scores less than its card says. This dump "
            f"differs from its training data in: {'; '.join(differences)}."
        )


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2f}"
