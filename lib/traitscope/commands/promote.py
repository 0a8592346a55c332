"""`traitscope promote`."""

import logging
import tempfile
from typing import Annotated

from traitscope.commands.arguments import Changes, Config, FlagsOf, Option, RegisteredName, text_of
from traitscope.settings.loading import PathLike, Paths, path_list, settings_of

log = logging.getLogger(__name__)


def promote(
    name: RegisteredName,
    version: Annotated[int, Option("The candidate.", "VERSION")],
    on: Annotated[
        Paths, Option("Input that neither version has seen; for DEN, with labels.", "INPUT", "--on")
    ],
    *,
    out: Annotated[
        PathLike,
        Option("Keep the comparison here. A cluster needs it, for its working files.", "DIR"),
    ] = "",
    config: Config = None,
    settings: Annotated[Changes, FlagsOf("input")] = None,
) -> bool:
    """Make a registered version the champion, if it is no worse.

    Returns whether it is the champion now.
    """
    from traitscope.pipeline.run import plan_input, running
    from traitscope.pipeline.training.promotion import compare_versions
    from traitscope.tracking.aliases import champion_of, crown

    paths, chosen, version = path_list(on), settings_of(config, settings), int(version)
    if (champion := champion_of(name)) == version:
        print(f"Version {champion} is the champion of {name} already.")
        return True
    plan = plan_input(paths, out, chosen)
    with (
        tempfile.TemporaryDirectory() as scratch,
        running("promote", paths, text_of(out) or scratch, chosen, plan.likely_size) as run,
    ):
        worse, facts = compare_versions(run, plan, name, version, champion)
        run.commit(facts, is_kept=bool(out))
        # Last, so that a run that fails has changed nothing.
        if not worse:
            changes = bool(facts.promotion and facts.promotion.get("changes_instrument"))
            crown(name, version, champion, changes_instrument=changes)
    if worse:
        log.warning("Version %d is worse in %s; %s stays champion.", version, worse[0], champion)
    else:
        print(f"Version {version} is now the champion of {name}.")
    return not worse
