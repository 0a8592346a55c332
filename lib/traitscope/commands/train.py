"""`traitscope train`."""

import os
from typing import TYPE_CHECKING, Annotated

from traitscope.commands.arguments import Changes, Config, FlagsOf, Inputs, Out, Register
from traitscope.settings.loading import path_list, settings_of

if TYPE_CHECKING:
    from traitscope.api.results import Results


def train(
    inputs: Inputs,
    out: Out,
    *,
    register: Register = None,
    config: Config = None,
    settings: Annotated[Changes, FlagsOf("input", "train")] = None,
) -> "Results":
    """Train DEN on labelled users."""
    from traitscope.api.results import Results
    from traitscope.pipeline.run import plan_input, running
    from traitscope.pipeline.training.training import train_and_report

    paths, chosen = path_list(inputs), settings_of(config, settings)
    plan = plan_input(paths, out, chosen)
    with running(
        "train", paths, os.fspath(out), chosen, plan.likely_size, register_as=register
    ) as run:
        run.commit(train_and_report(run, plan))
    return Results(out)
