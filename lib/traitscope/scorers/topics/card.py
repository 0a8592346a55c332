"""The model card that is saved with each topic model."""

from importlib.resources import files

from traitscope.limits_of_use import ABOUT_PSYCHOTICISM, LIMITS_OF_USE
from traitscope.report.display import listing
from traitscope.slda.model import SldaModel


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
