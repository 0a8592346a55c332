"""Paths and settings, as a Python caller gives them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from traitscope.settings.loading import Settings, flatten, load_settings

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
# Values by dotted key, as in {"slda.seed": 1}, or in a table for each section.
Overrides = Mapping[str, Any]


def path_list(paths: Paths) -> list[str]:
    return [os.fspath(one) for one in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def settings_of(config: PathLike | None, *overrides: Overrides | None) -> Settings:
    """What `--config` and `--set` would give. The last override wins."""
    values = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value
        for each in overrides
        for key, value in flatten(each or {})
    }
    return load_settings(os.fspath(config) if config else None, flags=values)
