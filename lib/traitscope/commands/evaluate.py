"""`traitscope evaluate`."""

import os
from typing import TYPE_CHECKING, Annotated

from traitscope.commands.arguments import Changes, Config, FlagsOf, Inputs, Model, Out, text_of
from traitscope.errors import TraitscopeError, require_extra
from traitscope.settings.loading import path_list, settings_of

if TYPE_CHECKING:
    from traitscope.api.results import Results


def evaluate(
    inputs: Inputs,
    out: Out,
    *,
    model: Model = None,
    config: Config = None,
    settings: Annotated[Changes, FlagsOf("input", "evaluate")] = None,
) -> "Results":
    """Measure DEN beside baselines."""
    from traitscope.api.results import Results
    from traitscope.pipeline.run import plan_input, running
    from traitscope.pipeline.training.evaluation import evaluate_den

    paths, chosen = path_list(inputs), settings_of(config, settings)
    if chosen.evaluate.folds == 1 or (chosen.evaluate.folds and model):
        raise TraitscopeError("Give either --model, or --folds with 2 or more to train new models.")
    # XGBoost has to be installed only for a user who names it.
    if "baselines" in chosen.evaluate.model_fields_set and "xgboost" in chosen.evaluate.baselines:
        require_extra("xgboost", "One of evaluate.baselines")
    plan = plan_input(paths, out, chosen)
    with running("evaluate", paths, os.fspath(out), chosen, plan.likely_size) as run:
        run.commit(evaluate_den(run, plan, text_of(model)))
    return Results(out)
