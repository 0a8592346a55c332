"""What every saved model has: a folder with a description that names its kind and format."""

import hashlib
import json
from pathlib import Path
from typing import Any

from traitscope.errors import TraitscopeError, require_known_format

DESCRIPTION = "model.json"
# The folder of Params that the Python API saves beside a model's own files.
SPARK_METADATA = "metadata"


def write_description(folder: Path, kind: str, format_version: int, **fields: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    description = {"kind": kind, "format_version": format_version, **fields}
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")


def read_description(folder: Path, newest_format: int | None = None) -> dict[str, Any]:
    """The description; with `newest_format`, only if this release can read the model."""
    try:
        description: dict[str, Any] = json.loads((folder / DESCRIPTION).read_bytes())
        _, format_version = description["kind"], description["format_version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise TraitscopeError(
            f"{folder} is not a whole traitscope model: a file is missing or damaged."
        ) from None
    if newest_format is not None:
        require_known_format(f"The model in {folder}", format_version, newest_format)
    return description


def fingerprint(folder: Path) -> str:
    """A version that is the same wherever the model is copied."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.is_relative_to(folder / SPARK_METADATA):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()[:16]}"
