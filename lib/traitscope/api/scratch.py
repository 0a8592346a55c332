"""Temporary folders that last until Python exits, since a DataFrame may read them at any time."""

import tempfile
from functools import cache
from pathlib import Path


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_root().name))


@cache
def _root() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory("-traitscope", ignore_cleanup_errors=True)
