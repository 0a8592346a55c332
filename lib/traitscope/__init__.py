"""Scores the personality language of every user in a social-media dump.

The names below are imported on first use, since Spark and torch take seconds to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from traitscope.api.commands import evaluate, fit_topics, promote, score, train  # noqa: F401
    from traitscope.api.den import DEN, DENModel  # noqa: F401
    from traitscope.api.reading import read  # noqa: F401
    from traitscope.api.results import Results  # noqa: F401
    from traitscope.api.sessions import session  # noqa: F401
    from traitscope.api.slda import SLDA, SLDAModel  # noqa: F401
    from traitscope.errors import TraitscopeError  # noqa: F401

__version__ = "0.3.0"

_EXPORTS = {
    "api.commands": ["evaluate", "fit_topics", "promote", "score", "train"],
    "api.den": ["DEN", "DENModel"],
    "api.reading": ["read"],
    "api.results": ["Results"],
    "api.sessions": ["session"],
    "api.slda": ["SLDA", "SLDAModel"],
    "errors": ["TraitscopeError"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
