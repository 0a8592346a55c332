"""A fitted topic model in words: notes for a run's summary, and its model card."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from traitscope.limits_of_use import ABOUT_PSYCHOTICISM, LIMITS_OF_USE
from traitscope.report.display import listing, title
from traitscope.slda.diagnostics import TINY_CORPUS
from traitscope.slda.model import SldaModel

_ADVICE = {
    "missing_seeds": "seed words that too few users write to learn from",
    "common_seeds": "seed words that are too common to mark a topic",
    "suggested_seeds": "words that you could add as seeds",
}
_WORD_LISTS = "the seed words and the sentiment lexicon (where it is used)"


def fit_notes(fit: dict[str, Any], *, has_own_seeds: bool) -> Iterator[str]:
    if note := _on_little_data(fit):
        yield note
    if not fit["tokens"]:
        return
    if fit["tokens"] >= TINY_CORPUS and not fit["converged"]:
        yield (
            f"The topic model was still improving when it stopped after "
            f"{len(fit['log_likelihoods'])} rounds. Raise slda.max_rounds to let it converge."
        )
    for name, topic in fit["topics"].items():
        # Only a seeded topic has `missing_seeds`.
        if "missing_seeds" in topic and topic["top_words"] and not topic["seed_words"]:
            yield (
                f"No seed is among the top words of {title(name)}, so here it may follow a subject "
                "of this corpus and not what its name says. Read its words before using its shares."
            )
    if fit["chain_agreement"] is not None:
        yield (
            "Independent runs of the topic model (slda.chains) agree on the topic of "
            f"{fit['chain_agreement']:.0%} of the words."
        )
    if has_own_seeds:
        for name, topic in fit["topics"].items():
            advice = [f"{what}: {listing(topic[k])}" for k, what in _ADVICE.items() if topic.get(k)]
            if advice:
                yield f"Topic {name}: {'; '.join(advice)}."


def _on_little_data(fit: dict[str, Any]) -> str | None:
    usable, rare = fit["tokens"], fit["rare_tokens"]
    rule = (
        "To protect privacy, the topic model learns only from words that at least "
        f"{fit['min_users']} different users write (slda.min_count)."
    )
    if rare and not usable:
        return (
            f"There are too few users to learn topics from. {rule} No word here has that many, so "
            f"the shares come from {_WORD_LISTS} alone."
        )
    if rare > usable:
        return (
            f"With so few users there is little to learn topics from. {rule} That leaves out "
            f"{rare / (rare + usable):.0%} of the words here, so the shares come mostly from "
            f"{_WORD_LISTS}."
        )
    if usable < TINY_CORPUS:
        return (
            f"There is little text to learn topics from ({usable:,} usable words), so the shares "
            f"come mostly from {_WORD_LISTS}."
        )
    return None


def topics_card(model: SldaModel) -> str:
    fit = model.fit
    ending = "converged" if fit["converged"] else "had not converged"
    topics = [
        f"| {name} | {fit['topics'][name]['size']:.1%} | {len(seeds)} "
        f"| `{listing(fit['topics'][name]['top_words']) or '-'}` |"
        for name, seeds in model.seeds.items()
    ]
    if model.is_pen:
        limits = f"{LIMITS_OF_USE} {ABOUT_PSYCHOTICISM}"
        checks = (files("traitscope.slda") / "cross_check.md").read_text("utf-8")
    else:
        limits, checks = LIMITS_OF_USE, "These seeds have not been checked against any labels."
    sections = [
        "# SLDA model card",
        f"A seed-guided topic model, fitted without labels on {fit['tokens']:,} tokens of English "
        f"posts. The fit {ending} after {len(fit['log_likelihoods'])} rounds. Its settings are in "
        "`model.json`. It stores the words that at least "
        f"{model.settings.min_count} of their authors wrote.",
        "\n".join(["| Topic | Tokens | Seeds | Top words |", "| --- | --- | --- | --- |", *topics]),
        "## Limits",
        limits,
        checks.strip(),
    ]
    return "\n\n".join(sections) + "\n"
