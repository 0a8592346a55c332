"""`traitscope distil`."""

import os
from typing import TYPE_CHECKING, Annotated

from traitscope.commands.arguments import Changes, Config, FlagsOf, Inputs, Out
from traitscope.settings.loading import path_list, settings_of

if TYPE_CHECKING:
    from traitscope.api.results import Results


def distil(
    inputs: Inputs,
    out: Out,
    *,
    config: Config = None,
    settings: Annotated[Changes, FlagsOf("input", "distil")] = None,
) -> "Results":
    """Make a static encoder that imitates a transformer on these posts."""
    from traitscope.api.results import Results
    from traitscope.pipeline.run import plan_input, running
    from traitscope.pipeline.training.distilling import distil_encoder

    paths, chosen = path_list(inputs), settings_of(config, settings)
    plan = plan_input(paths, out, chosen)
    with running("distil", paths, os.fspath(out), chosen, plan.likely_size) as run:
        run.commit(distil_encoder(run, plan))
    return Results(out)
