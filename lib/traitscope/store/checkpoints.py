"""Stages that outlive a failed run, so that the same command resumes after them."""

import hashlib
import json
import logging
from collections.abc import Callable
from typing import Any, TypeVar

from traitscope import __version__
from traitscope.store.location import Location

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_MARKER = "_done.json"


def lasting_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def digest_of(*parts: object) -> str:
    """A fingerprint of all that a result depends on, this release included."""
    return lasting_digest((__version__, *parts))


def once(folder: Location, work: Callable[[Location], Result]) -> Result:
    """Let `work` fill a folder that is named after its fingerprint, unless an earlier run has.

    The marker is written last. It holds the result of `work`, which is JSON, and the names of the
    files, since a commit that broke off may have taken some of them.
    """
    marker = folder / _MARKER
    if marker.exists():
        done: dict[str, Any] = json.loads(marker.read_bytes())
        if set(done["files"]) <= set(folder.files_below()):
            log.info("  done by an earlier run")
            return done["result"]
    folder.delete()
    try:
        result = work(folder)
    except BaseException:
        folder.delete()
        raise
    marker.write_bytes(json.dumps({"result": result, "files": folder.files_below()}).encode())
    return result
