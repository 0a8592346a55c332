"""`traitscope rollback`."""

from typing import Annotated

from traitscope.commands.arguments import Changes, Config, FlagsOf, RegisteredName
from traitscope.settings.loading import settings_of


def rollback(
    name: RegisteredName,
    *,
    config: Config = None,
    settings: Annotated[Changes, FlagsOf()] = None,
) -> None:
    """Undo the last promotion."""
    from traitscope.tracking.aliases import roll_back

    # Every command checks its settings, though this one needs none.
    settings_of(config, settings)
    version, changes_instrument = roll_back(name)
    print(f"The champion of {name} is version {version} again.")
    if changes_instrument:
        print("It has another instrument, so do not compare its shares with the last champion's.")
