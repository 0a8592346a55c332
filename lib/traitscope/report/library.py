"""The JavaScript that draws the page's figures: Vega, Vega-Lite and Vega-Embed."""

import contextlib
import os
from functools import cache
from pathlib import Path

import vl_convert

from traitscope.store.location import Location


@cache
def chart_library() -> str:
    """Bundling takes two seconds, so the result is kept on disk where there is a place for it."""
    versions = vl_convert.get_vega_version(), vl_convert.get_vegalite_versions()[-1]
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    kept = Path(folder, "traitscope", "vega-{}-lite-{}.js".format(*versions))
    with contextlib.suppress(OSError):
        return kept.read_text("utf-8")
    # The stubs wrongly ask for a snippet.
    script: str = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with contextlib.suppress(OSError):
        Location.of(kept.absolute()).write_bytes(script.encode())
    return script
