"""`traitscope rollback`."""

from typing import Annotated

from traitscope.commands._arguments import Changes, Config, FlagsOf, RegisteredName
from traitscope.settings.loading import settings_of


def rollback(
    name: RegisteredName,
    *,
    config: Config = None,
    settings: Annotated[Changes, FlagsOf()] = None,
) -> int:
    """Undo the last promotion.

    Returns the version that is the champion again.
    """
    from traitscope.tracking.aliases import roll_back

    # Every command checks its settings, though this one needs none.
    settings_of(config, settings)
    version = roll_back(name)
    print(f"The champion of {name} is version {version} again.")
    return version
