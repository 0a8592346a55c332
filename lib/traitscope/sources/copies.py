"""The rule by which one copy of a post counts, for pandas within a run and Spark across nights.

A copy has a `user_id`, a `version`, `is_deletion`, a `length`, and a `mark`: its date in
microseconds, or without a date its length, which is then all that can tell two posts apart.
"""

from typing import Any

DUPLICATE, ID_CONFLICT = "duplicate", "id_conflict"
# The highest in each of these wins, and among equals the first in the input.
PRECEDENCE = ["version", "is_deletion", "length"]
COMPARED = ["is_deletion", "user_id", "version", "mark"]


def reasons_to_drop(copy: Any, winner: Any) -> dict[str, Any]:
    """For a copy that lost, the first reason whose condition holds; failing those, `DUPLICATE`.

    Both give a column, of pandas or of Spark, for each name in `COMPARED`.
    """
    is_another_post = (winner["version"] == copy["version"]) & (winner["mark"] != copy["mark"])
    return {
        "deleted": winner["is_deletion"],
        ID_CONFLICT: is_another_post | (winner["user_id"] != copy["user_id"]),
    }
