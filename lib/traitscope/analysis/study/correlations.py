"""Users' scores against their Big Five labels (the paper's section 4.2.3), and between halves."""

from collections.abc import Iterator, Mapping

import pandas as pd
from scipy.stats import pearsonr

from traitscope.analysis.study.tables import Table, TooLittleData
from traitscope.limits_of_use import SMALLEST_GROUP

BIG_FIVE = [f"big5_{trait}{kind}" for trait in "ocean" for kind in ("", "_score")]
# The pairs that the paper expects to correlate, with the signs of Eysenck's theory.
_EXPECTED = {
    ("psychoticism", "big5_a"): "negative",
    ("psychoticism", "big5_c"): "negative",
    ("extraversion", "big5_e"): "positive",
    ("neuroticism", "big5_n"): "positive",
}
_ENDS = ("", "_low", "_high")


def cross_check(distributions: Mapping[str, pd.DataFrame]) -> list[Table]:
    """Each frame has a row for each user: `share.TOPIC`, `label_rate.TOPIC` and Big Five labels."""
    rows = [
        {"distribution": name, **row}
        for name, users in distributions.items()
        for row in _against_traits(users)
    ]
    if not rows:
        raise TooLittleData(
            f"Fewer than {SMALLEST_GROUP} users have Big Five labels and scores that vary."
        )
    frame = pd.DataFrame(rows)
    expected = frame[frame.expected != ""]
    return [
        Table(
            "cross_check",
            "Cross-check against the Big Five",
            "Pearson's r over users, with its 95% interval, between a Big Five label and either "
            "the user's share of a topic or the rate at which their posts get its label. Shares "
            "are made without these labels. Shown here: the pairs that the paper expects, if "
            "there are any.",
            frame,
            shown=expected if len(expected) else frame,
            keys=["distribution", "measure", "topic", "trait"],
            figures=["r"],
        )
    ]


def reliability(distributions: Mapping[str, pd.DataFrame], min_words: int) -> list[Table]:
    """Each frame has a row for each user, with `first.TOPIC` and `second.TOPIC` for the halves."""
    rows = []
    for name, users in distributions.items():
        for topic in _topics(users, "first"):
            if halves := _correlation(users[f"first.{topic}"], users[f"second.{topic}"]):
                whole = {f"reliability{end}": _doubled(halves[f"r{end}"]) for end in _ENDS}
                rows.append({"distribution": name, "topic": topic, **halves, **whole})
    if not rows:
        raise TooLittleData(
            f"Fewer than {SMALLEST_GROUP} users have {min_words} words (study.min_user_words) and "
            "scores that vary."
        )
    return [
        Table(
            "reliability",
            "Split-half reliability",
            f"For users with at least {min_words} English words: `r` correlates their mean shares "
            "in two halves of their posts, or of their one post, and `reliability` steps that up "
            "to all that they wrote (Spearman-Brown, from 0). Intervals are 95%.",
            pd.DataFrame(rows),
            keys=["distribution", "topic"],
            figures=["reliability"],
        )
    ]


def _against_traits(users: pd.DataFrame) -> Iterator[dict[str, str | float]]:
    for measure in ("share", "label_rate"):
        for topic in _topics(users, measure):
            for trait in users.columns.intersection(BIG_FIVE):
                if found := _correlation(users[f"{measure}.{topic}"], users[trait]):
                    expected = _EXPECTED.get((topic, trait.removesuffix("_score")), "")
                    pair = {"measure": measure, "topic": topic, "trait": trait}
                    yield {**pair, "expected": expected, **found}


def _topics(users: pd.DataFrame, measure: str) -> list[str]:
    return [name.partition(".")[2] for name in users if name.startswith(f"{measure}.")]


def _correlation(first: pd.Series, second: pd.Series) -> dict[str, float] | None:
    """With Fisher's interval, over the users who have both; none if too few, or one is constant."""
    pairs = pd.concat([first, second], axis=1).dropna().astype(float)
    if len(pairs) < SMALLEST_GROUP or pairs.round(12).nunique().min() < 2:
        return None
    result = pearsonr(*pairs.to_numpy().T)
    low, high = result.confidence_interval()
    return {"users": len(pairs), "r": result.statistic, "r_low": low, "r_high": high}


def _doubled(r: float) -> float:
    """Spearman-Brown. Halves that disagree show no reliability, where the formula has no floor."""
    return 2 * r / (1 + r) if r > 0 else 0.0
