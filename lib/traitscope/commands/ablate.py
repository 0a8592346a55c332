"""`traitscope ablate`."""

import os
from typing import TYPE_CHECKING, Annotated

from traitscope.commands.arguments import Changes, Config, FlagsOf, Inputs, Out
from traitscope.errors import TraitscopeError
from traitscope.settings.loading import path_list, settings_of

if TYPE_CHECKING:
    from traitscope.api.results import Results


def ablate(
    inputs: Inputs,
    out: Out,
    *,
    config: Config = None,
    settings: Annotated[Changes, FlagsOf("input", "train", "ablate")] = None,
) -> "Results":
    """Train and measure DEN's variants."""
    from traitscope.analysis.validation.ablations import variants
    from traitscope.api.results import Results
    from traitscope.pipeline.run import plan_input, running
    from traitscope.pipeline.training.training import train_variants

    paths, chosen = path_list(inputs), settings_of(config, settings)
    designs = variants(chosen.den, chosen.ablate.variants)
    if not chosen.train.test_share:
        raise TraitscopeError("`ablate` needs test users: set train.test_share above 0.")
    plan = plan_input(paths, out, chosen)
    with running("ablate", paths, os.fspath(out), chosen, plan.likely_size) as run:
        run.commit(train_variants(run, plan, designs))
    return Results(out)
