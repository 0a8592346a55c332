"""`traitscope score`."""

import os
from typing import TYPE_CHECKING, Annotated, Literal

from traitscope.commands.arguments import (
    Changes,
    Config,
    FlagsOf,
    Inputs,
    Model,
    Option,
    Out,
    OwnScorers,
    text_of,
)
from traitscope.errors import TraitscopeError
from traitscope.settings.loading import PathLike, path_list, settings_of

if TYPE_CHECKING:
    from traitscope.api.results import Results


def score(
    inputs: Inputs,
    out: Out,
    *,
    model: Model = None,
    topics: Annotated[
        PathLike | None,
        Option(
            "An SLDA model: a folder or models:/name@alias. Default: fit one on the input.", "REF"
        ),
    ] = None,
    only: Annotated[Literal["pen", "den"] | None, Option("Run one of the two models.")] = None,
    scorers: OwnScorers = (),
    incremental: Annotated[
        bool, Option("Score only the dumps that --out does not hold yet, and merge them in.")
    ] = False,
    backfill: Annotated[
        bool, Option("With --incremental: score everything again, by today's models.")
    ] = False,
    config: Config = None,
    settings: Annotated[Changes, FlagsOf("score", "input", "output", "slda")] = None,
) -> "Results":
    """Score every post and user of a dump."""
    from traitscope.api.results import Results
    from traitscope.pipeline.job import ScoreJob

    if only not in (None, "pen", "den"):
        raise TraitscopeError(f"`only` is 'pen' or 'den', not {only!r}.")
    if backfill and not incremental:
        raise TraitscopeError("--backfill goes with --incremental.")
    job = ScoreJob(
        path_list(inputs),
        os.fspath(out),
        settings_of(config, settings),
        text_of(model),
        text_of(topics),
        only,
        scorers,
    )
    if incremental:
        job.run_night(is_backfill=backfill)
    else:
        job.run_once()
    return Results.once_written(out)
