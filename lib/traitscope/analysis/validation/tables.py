"""The results of `evaluate` and `ablate` as Markdown."""

from typing import Any

import numpy as np

from traitscope.analysis.validation.ablations import NETWORK
from traitscope.den.card import (
    COMPARED_METRICS,
    METRIC_TITLES,
    MODEL_TITLES,
    figures_table,
    markdown_table,
    plain,
)


def evaluation_page(result: dict[str, Any]) -> str:
    models = result["models"]
    sections = [
        "# Evaluation",
        f"{result['users']:,} users. {result['method']}",
        figures_table(models["den"]["figures"]),
        "## Beside the baselines",
        "Means over the traits. In brackets is DEN's lead, with its 95% paired bootstrap interval.",
        _comparison(models, MODEL_TITLES),
    ]
    for platform, own in result["by_platform"].items():
        sections += [f"### On {plain(platform)}", _comparison(own, MODEL_TITLES)]
    if leakage := result["leakage"]:
        sections += [
            "## Leakage",
            "The same users, with more or less masked. What `strict` loses was type labels in the "
            f"text. This model's masking is `{result['masking']}`.",
            *(_comparison(table, {}) for table in leakage.values()),
        ]
    if curve := result["by_words"]:
        metrics = list(dict.fromkeys(name for row in curve.values() for name in row))
        titles = METRIC_TITLES | {"users": "Users", "reliability": "Split-half reliability"}
        rows = [[words, *(row.get(name, "") for name in metrics)] for words, row in curve.items()]
        sections += [
            "## By the amount of text",
            markdown_table(["Words, at least", *(titles[name] for name in metrics)], rows),
        ]
    if (coverage := result["interval_coverage"]) is not None:
        sections.append(
            f"Two halves of a user's posts agree within their 90% intervals in {coverage:.1%} "
            "of cases."
        )
    return "\n\n".join(sections) + "\n"


def ablation_page(results: dict[str, list[dict[str, float]]]) -> str:
    """`results` has each variant's mean figures for each seed."""
    metrics = [name for name in COMPARED_METRICS if all(name in seed for seed in results[NETWORK])]
    rows = []
    for variant, seeds in results.items():
        cells = []
        for metric in metrics:
            own, base = (
                [s.get(metric, np.nan) for s in each] for each in (seeds, results[NETWORK])
            )
            change = np.subtract(own, base)
            spread = f" ± {change.std(ddof=1):.3f}" if len(seeds) > 1 else ""
            versus = "" if variant == NETWORK else f" ({change.mean():+.3f}{spread})"
            cells.append(f"{np.mean(own):.3f}{versus}")
        rows.append([variant, *cells])
    table = markdown_table(["Variant", *(METRIC_TITLES[metric] for metric in metrics)], rows)
    return (
        f"# Ablations\n\nMeans over the traits and {len(results[NETWORK])} seeds, each with its "
        f"own test users. In brackets is the change from `{NETWORK}`, and its standard deviation "
        f"over the seeds.\n\n{table}\n"
    )


def _comparison(models: dict[str, dict[str, Any]], titles: dict[str, str]) -> str:
    first = next(iter(models.values()))["figures"]["mean"]
    metrics = [name for name in COMPARED_METRICS if name in first]

    def cell(model: dict[str, Any], metric: str) -> str:
        if metric not in model["figures"]["mean"]:
            return ""
        lead = model.get("ahead", {}).get(metric)
        versus = " ({by:+.3f}: {low:+.3f} to {high:+.3f})".format(**lead) if lead else ""
        return f"{model['figures']['mean'][metric]:.3f}{versus}"

    rows = [
        [titles.get(name, name), *(cell(model, metric) for metric in metrics)]
        for name, model in models.items()
    ]
    return markdown_table(["Model", *(METRIC_TITLES[metric] for metric in metrics)], rows)
