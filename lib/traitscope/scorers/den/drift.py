"""Compares a dump with the data that a DEN model was trained on."""

from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from traitscope.den.description import DenDescription
from traitscope.den.domain import USUAL_RANGE, Accuracy
from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.spark.tables import column

# A tenth of the training users lie outside their own usual range.
_MOST_OUTSIDE = 0.5
_MOST_ENGLISH_LOST = 0.25
# More text than usual does no harm, and nor do subjects that are more usual.
_ONLY_BELOW, _ONLY_ABOVE = "text_length", "embedding"


def english_share(posts: DataFrame) -> float | None:
    return posts.agg(F.avg(F.col("is_english").cast("double"))).collect()[0][0]


def drift(posts: DataFrame, scored: DataFrame, model: DenDescription) -> dict[str, dict[str, Any]]:
    """For each measure: its value in the `dump` and in `training`, and whether it `has_drifted`.

    Values are users' medians, and `outside` is their share beyond the training users' range.
    `text_length` also has the accuracy of validation users with that much text.
    """
    if not model.domain:
        return {}
    found: dict[str, dict[str, Any]] = {}
    if (english := english_share(posts)) is not None:
        usual = model.domain.english_share
        has_drifted = english < usual - _MOST_ENGLISH_LOST
        found["english_share"] = {"dump": english, "training": usual, "has_drifted": has_drifted}
    ranges = model.domain.ranges | {f"{n}_percentile": USUAL_RANGE for n in model.trait_names}
    (row,) = scored.agg(*(_summary(name, *range_) for name, range_ in ranges.items())).collect()
    for (name, (low, median, high)), summary in zip(ranges.items(), row, strict=True):
        if summary.users >= SMALLEST_GROUP:
            found[name] = {
                "dump": summary.median,
                "training": median,
                "range": [low, high],
                "outside": summary.outside,
                "has_drifted": summary.outside > _MOST_OUTSIDE,
            }
    if "text_length" in found and (curve := model.domain.accuracy):
        found["text_length"]["accuracy"] = _accuracy_at(found["text_length"]["dump"], curve)
    return found


def _accuracy_at(tokens: float, curve: list[Accuracy]) -> dict[str, Any]:
    sizes, values = np.log([point.tokens for point in curve]), [point.value for point in curve]
    expected = float(np.interp(np.log(tokens), sizes, values))
    return {"metric": curve[-1].metric, "expected": expected, "usual": values[-1]}


def _summary(name: str, low: float, _: float, high: float) -> Column:
    value = column(name)
    is_outside = {_ONLY_BELOW: value < low, _ONLY_ABOVE: value > high}.get(
        name, ~value.between(low, high)
    )
    return F.struct(
        F.count(value).alias("users"),
        F.percentile_approx(value, 0.5).alias("median"),
        F.avg(is_outside.cast("double")).alias("outside"),
    )
