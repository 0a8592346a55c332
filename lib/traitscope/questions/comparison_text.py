"""A comparison as the terminal shows it."""

from typing import Any

from traitscope.questions.comparison import Comparison
from traitscope.questions.terminal import columns, paragraph


def comparison_text(comparison: Comparison, a: str, b: str, confidence: float) -> str:
    header = ["", "Users A/B/both", "A", "B", "B - A", "Hedges' g", "p (Holm)"]
    rows = [header, *map(_row, comparison.table.itertuples())]
    legend = (
        f"The user is the unit. Each bracket is a {100 * confidence:g}% interval for its own row; "
        f"p is adjusted for all {len(comparison.table)} rows."
    )
    sides = [paragraph(a, "A  "), paragraph(b, "B  ")]
    return "\n".join([*sides, "", *columns(rows), "", *map(paragraph, [legend, *comparison.notes])])


def _row(row: Any) -> list[str]:
    return [
        row.measure,
        f"{row.users_a}/{row.users_b}/{row.users_both}",
        f"{row.mean_a:.3f}",
        f"{row.mean_b:.3f}",
        f"{row.difference:+.3f} [{row.difference_low:+.3f}, {row.difference_high:+.3f}]",
        f"{row.g:+.2f} [{row.g_low:+.2f}, {row.g_high:+.2f}]".replace("+nan", "-"),
        f"{row.p_holm:.3f}" if row.p_holm >= 0.001 else "<0.001",
    ]
