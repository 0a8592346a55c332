"""One module for each command, holding one typed function of the same name.

The command line, the job in `jobs/` and `traitscope.NAME` in Python all follow from that function:
see `docs/how-to/add-a-command.md`. A module imports what is heavy inside its function, so that
`--help` is quick.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any


def command_names() -> list[str]:
    """As Python spells them. `arguments` is the one module that is not a command."""
    return [each.name for each in pkgutil.iter_modules(__path__) if each.name != "arguments"]


def command(name: str) -> Callable[..., Any]:
    return getattr(import_module(f"{__name__}.{name}"), name)
