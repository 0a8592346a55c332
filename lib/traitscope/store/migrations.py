"""Opens the manifests of earlier releases. For a nightly folder's state: `nightly/upgrade.py`."""

import contextlib
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from traitscope.store.location import Location


def upgraded_manifest(fields: dict[str, Any], folder: Location) -> dict[str, Any]:
    """The fields of today's format. `format_version` stays the one that was stored."""
    return _from_format_1(fields, folder) if fields["format_version"] == 1 else fields


def _from_format_1(fields: dict[str, Any], folder: Location) -> dict[str, Any]:
    """Its models said too little to be read without knowing each by name."""
    models = dict(fields.get("models", {}))
    if fields["command"] == "study":
        # It named no model, so its shares compare with those of no other folder.
        models["slda"] = {"version": f"study:{folder.identity}"}
    if topics := models.get("slda"):
        models["slda"] = (
            topics
            | _topic_scores(folder, fields["files"])
            | {"chosen_by": "--topics", "instrument": "a topic fit of 0.2.0"}
        )
    if den := models.get("den"):
        models["den"] = den | {
            "title": "DEN",
            "chosen_by": "--model and den.population",
            "scale": fields["settings"]["den"]["population"],
            "precisions": [den["precision"]] if "precision" in den else None,
        }
    if categories := fields.get("categories"):
        version = categories["dictionary"]
        models["categories"] = {"title": "Categories", "version": version, "table": "categories"}
    return fields | {"models": models}


def _topic_scores(folder: Location, files: list[str]) -> dict[str, Any]:
    """In format 1, the posts' only fractions are the shares."""
    scores = []
    # The user may have kept the users table alone.
    with contextlib.suppress(OSError, StopIteration):
        first = next(path for path in files if path.startswith("posts/"))
        with (folder / first).open() as source:
            scores = [f.name for f in pq.read_schema(source) if pa.types.is_floating(f.type)]
    is_pen = all(name.startswith("pen_") for name in scores)
    return {"title": "PEN" if is_pen else "Topics", "post_scores": scores}
