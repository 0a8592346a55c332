"""The stages of `score --window`."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from traitscope.den.domain import MEASURES
from traitscope.settings.analysis import Window
from traitscope.slda.model import SldaModel
from traitscope.spark.periods import (
    ALL_TIME,
    periods_table,
    samples_with_periods,
    stability,
)
from traitscope.workflows.den_stages import Den, record_drift, write_scores
from traitscope.workflows.run import Run

_MANY_USERS = 100


def score_den_with_periods(
    run: Run, model: Den, posts: DataFrame, window: Window
) -> tuple[DataFrame, DataFrame]:
    """DEN's rows for the users, as `score_den` gives them, and those for their periods."""
    is_user = F.col("first_day") == ALL_TIME
    with run.stage("den", f"Scoring users and their {window}s with DEN"):
        samples = samples_with_periods(posts, window, model.description.den.max_posts)
        scored = write_scores(run, model, samples, run.counts.kept, window)
        record_drift(run, model, posts, scored.where(is_user))
    scored = scored.drop(*MEASURES)
    return scored.where(is_user).drop("first_day"), scored.where(~is_user)


def add_periods(
    run: Run,
    window: Window,
    posts: DataFrame,
    slda: SldaModel | None,
    traits: DataFrame | None,
    trait_names: list[str],
) -> None:
    with run.stage("periods", "Writing periods"):
        rows = periods_table(posts, window, slda, traits, trait_names, run.versions)
        periods = run.write_table("periods", rows)
        (counts,) = periods.agg(
            F.count("*").alias("rows"),
            F.count_if(F.col("status") == "ok").alias("scored"),
            F.sum(F.col("n_posts") * F.isnull("period_start").cast("int")).alias("undated_posts"),
        ).collect()
        repeated, stable = stability(periods, trait_names)
    run.facts["periods"] = {
        "window": window,
        **counts.asDict(),
        "stability": stable,
        "stability_users": repeated,
    }
    run.metrics |= {f"periods.{name}": number for name, number in counts.asDict().items()}
    note = f"Scored {counts.scored:,} of the users' {counts.rows:,} {window}s."
    if counts.undated_posts:
        note += f" {counts.undated_posts:,} posts have no date, and are in the period `undated`."
    if stable:
        shares = ", ".join(f"{name} {max(share, 0):.0%}" for name, share in stable.items())
        note += (
            f" Stable from {window} to {window}, as a share of the variance among the "
            f"{repeated:,} users with two scored {window}s or more: {shares}."
        )
        note += " So few users give only a rough idea." * (repeated < _MANY_USERS)
    run.notes.append(note)
