"""`traitscope study`."""

import os
from typing import TYPE_CHECKING, Annotated

from traitscope.commands.arguments import Changes, Config, FlagsOf, Inputs, Out
from traitscope.errors import TraitscopeError
from traitscope.settings.loading import path_list, settings_of

if TYPE_CHECKING:
    from traitscope.api.results import Results


def study(
    inputs: Inputs,
    out: Out,
    *,
    config: Config = None,
    settings: Annotated[Changes, FlagsOf("input", "output", "slda", "study")] = None,
) -> "Results":
    """Run the study of SLDA's paper."""
    from traitscope.api.results import Results
    from traitscope.errors import require_extra
    from traitscope.pipeline.run import plan_input, running

    paths, chosen = path_list(inputs), settings_of(config, settings)
    require_extra("study", "The study")
    if chosen.slda.refine:
        raise TraitscopeError("The study measures the topic model alone: run it without --refine.")
    # It needs the extra.
    from traitscope.pipeline.study import run_study

    plan = plan_input(paths, out, chosen)
    with running("study", paths, os.fspath(out), chosen, plan.likely_size) as run:
        run.commit(run_study(run, plan))
    return Results(out)
