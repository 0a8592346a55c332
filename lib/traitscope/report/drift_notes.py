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
DRIFT_UNITS = {
    "post_length": "Tokens",
    "text_length": "Tokens",
    "dictionary_coverage": "Words per token",
    "embedding": "Drift",
}
ABOUT_DRIFT = (
    "Drift is how far this text is from that which DEN learnt from. A token is a word, a part of a "
    "long word, or a punctuation mark. “Tokens in a post” is the mean length of a user's posts, "
    "and “tokens read of a user” is all that DEN read of them. “Dictionary words per token” is how "
    "much of that is in DEN's word list. “Drift of the posts' meaning” is near 0 if a user writes "
    "about what the training users did, and nears 1 as their posts all turn to something else. A "
    "trait's percentile is the share of training users with a lower score."
)


def drift_title(measure: str) -> str:
    return _TITLES.get(measure) or measure.replace("_percentile", " percentile")


def is_out_of_domain(drift: dict[str, dict[str, Any]]) -> bool:
    """By the text alone: unusual scores may just be unusual users."""
    return any(found["has_drifted"] for name, found in drift.items() if name in _TITLES)


def drift_notes(drift: dict[str, dict[str, Any]]) -> Iterator[str]:
    drifted = {name: found for name, found in drift.items() if found["has_drifted"]}
    differences = "; ".join(
        f"{drift_title(name)} ({short_number(found['dump'])}, "
        f"against {short_number(found['training'])})"
        for name, found in drifted.items()
    )
    if is_out_of_domain(drift):
        yield (
            "DEN is out of its domain, so expect lower accuracy than its model card reports. "
            "This dump "
            f"differs from its training data in: {differences}."
        )
    elif drifted:
        yield (
            "The text is like DEN's training data, but most scores are unusually high or low: "
            f"{differences}. The scores of users that trained it are overconfident in this way."
        )


def short_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2f}"
