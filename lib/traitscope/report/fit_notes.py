"""What the summary says about a fit of the topic model."""

from collections.abc import Iterator
from typing import Any

from traitscope.report.display import listing, title
from traitscope.slda.diagnostics import TINY_CORPUS

_ADVICE = {
    "missing_seeds": "seeds that never occur",
    "common_seeds": "seeds too common to help",
    "suggested_seeds": "words that the model would add",
}


def fit_notes(fit: dict[str, Any], *, has_own_seeds: bool) -> Iterator[str]:
    if fit["tokens"] < TINY_CORPUS:
        yield (
            f"The input is tiny ({fit['tokens']:,} usable words), so the priors carry the topic "
            "fit: the shares reflect the seeds and the lexicon more than this corpus."
        )
    elif not fit["converged"]:
        rounds = len(fit["log_likelihoods"])
        yield f"The topic fit stopped at slda.max_rounds ({rounds}), before it had converged."
    for name, topic in fit["topics"].items():
        # Only a seeded topic has `missing_seeds`.
        if "missing_seeds" in topic and topic["top_words"] and not topic["seed_words"]:
            yield (
                f"No seed is among the top words of {title(name)}, so here it may follow a subject "
                "of this corpus and not what its name says. Read its words before using its shares."
            )
    if fit["chain_agreement"] is not None:
        yield f"The chains agree on the topics of {fit['chain_agreement']:.0%} of the tokens."
    if has_own_seeds:
        for name, topic in fit["topics"].items():
            advice = [f"{what}: {listing(topic[k])}" for k, what in _ADVICE.items() if topic.get(k)]
            if advice:
                yield f"Topic {name}: {'; '.join(advice)}."
