"""`manifest.json`: what a run did, and which files of its folder are live."""

import json
from typing import Any

from traitscope.errors import require_known_format
from traitscope.store.location import Location

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
_TOOL = "traitscope"


def read_manifest(folder: Location) -> dict[str, Any] | None:
    """The folder's manifest, or None if traitscope has committed nothing there."""
    if not (folder.is_folder() and (folder / MANIFEST).exists()):
        return None
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError:
        return None
    if not isinstance(manifest, dict) or manifest.get("tool") != _TOOL:
        return None
    require_known_format(str(folder / MANIFEST), manifest["format_version"], FORMAT_VERSION)
    return manifest


def write_manifest(folder: Location, fields: dict[str, Any]) -> None:
    manifest = {"tool": _TOOL, "format_version": FORMAT_VERSION, **fields}
    (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=2).encode())


def live_files(folder: Location, manifest: dict[str, Any], table: str) -> list[Location]:
    """The Parquet files of a table, such as `posts`."""
    return [folder / path for path in manifest["files"] if path.startswith(f"{table}/")]
