"""The scorers that come with traitscope, and the way to a user's own."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from traitscope.errors import TraitscopeError, brief
from traitscope.scorers.base import Request, Scorer

# By name, in the order of their columns. Each is imported when it is needed.
BUILT_IN = {
    "slda": "traitscope.scorers.topics.scorer:Topics",
    "den": "traitscope.scorers.den.scorer:Den",
    "categories": "traitscope.scorers.categories:Categories",
}

# A scorer, its class, or where that is: `FILE.py:CLASS` or `MODULE:CLASS`.
OwnScorer = str | Scorer | type[Scorer]


def built_in(name: str) -> type[Scorer]:
    return scorer_class(BUILT_IN[name])


def requested_scorers(request: Request, own: Sequence[OwnScorer] = ()) -> list[Scorer]:
    """Those that the run wants, loaded and checked."""
    given = [*map(built_in, BUILT_IN), *own_scorers(own)]
    chosen = (each if isinstance(each, Scorer) else each.requested(request) for each in given)
    return [scorer for scorer in chosen if scorer]


def own_scorers(own: Sequence[OwnScorer]) -> list[Scorer | type[Scorer]]:
    found = [scorer_class(each) if isinstance(each, str) else each for each in own]
    names = list(BUILT_IN)
    for each in found:
        name = getattr(each, "name", "")
        if not (re.fullmatch("[a-z][a-z0-9_]*", name) and hasattr(each, "title")):
            raise TraitscopeError(
                "A scorer needs a `title`, and a `name` of lower-case letters, digits and "
                "underscores."
            )
        for columns in ("post_scores", "traits", "sums"):
            if isinstance(given := getattr(each, columns), str):
                raise TraitscopeError(f'`{columns}` of {name} must be a list: ["{given}"].')
        if name in names:
            raise TraitscopeError(f"Two scorers are called {name}. Give yours another `name`.")
        names.append(name)
    return found


def scorer_class(address: str) -> type[Scorer]:
    where, _, name = address.rpartition(":")
    if not where:
        raise TraitscopeError(f"Give a scorer as FILE.py:CLASS or MODULE:CLASS, not as {address}.")
    try:
        module = _run_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)
    except (ImportError, OSError, SyntaxError) as error:
        raise TraitscopeError(f"Cannot load the scorer {address}: {brief(error)}") from None
    found = getattr(module, name, None)
    if not (isinstance(found, type) and issubclass(found, Scorer)):
        raise TraitscopeError(f"{where} has no subclass of traitscope.Scorer called {name}.")
    return found


def _run_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_scorer_{file.stem}", file.expanduser())
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
