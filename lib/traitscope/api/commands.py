"""The commands as functions. They use the active Spark session, or start and stop their own.

`config` and `settings` stand for `--config` and `--set`, and the other arguments for their flags.
"""

import os
from importlib import import_module
from typing import Any, Literal

from traitscope.api.arguments import Overrides, PathLike, Paths, path_list, settings_of
from traitscope.api.results import Results
from traitscope.api.sessions import with_this_python
from traitscope.errors import Outcome, TraitscopeError
from traitscope.spark.session import callers_session
from traitscope.workflows.request import Request


def score(
    inputs: Paths,
    out: PathLike,
    *,
    model: PathLike | None = None,
    topics: PathLike | None = None,
    only: Literal["pen", "den"] | None = None,
    config: PathLike | None = None,
    settings: Overrides | None = None,
) -> Results:
    """Score every post and user of a dump."""
    if only not in (None, "pen", "den"):
        raise TraitscopeError(f"`only` is 'pen' or 'den', not {only!r}.")
    _run("score", inputs, config, settings, out=out, model=model, topics=topics, only=only)
    return Results(out)


def fit_topics(
    inputs: Paths,
    out: PathLike,
    *,
    register: str | None = None,
    config: PathLike | None = None,
    settings: Overrides | None = None,
) -> Results:
    """Fit SLDA and label the posts."""
    _run("fit-topics", inputs, config, settings, out=out, register=register)
    return Results(out)


def train(
    inputs: Paths,
    out: PathLike,
    *,
    register: str | None = None,
    config: PathLike | None = None,
    settings: Overrides | None = None,
) -> Results:
    """Train DEN on labelled users."""
    _run("train", inputs, config, settings, out=out, register=register)
    return Results(out)


def evaluate(
    inputs: Paths,
    out: PathLike,
    *,
    model: PathLike | None = None,
    config: PathLike | None = None,
    settings: Overrides | None = None,
) -> Results:
    """Measure DEN beside baselines."""
    _run("evaluate", inputs, config, settings, out=out, model=model)
    return Results(out)


def promote(
    name: str,
    version: int,
    on: Paths,
    *,
    out: PathLike = "",
    config: PathLike | None = None,
    settings: Overrides | None = None,
) -> bool:
    """Make a registered version the champion if it is no worse, and say whether it now is."""
    try:
        _run("promote", on, config, settings, out=out, name=name, version=int(version))
    except Outcome:
        return False
    return True


def _run(
    command: str, inputs: Paths, config: PathLike | None, settings: Overrides | None, **options: Any
) -> None:
    options = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in options.items()}
    request = Request(command, path_list(inputs), settings=settings_of(config, settings), **options)
    if active := callers_session():
        with_this_python(active)
    import_module(f"traitscope.workflows.{command.replace('-', '_')}").run(request)
