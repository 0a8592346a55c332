"""`report.html`: one file that opens offline. Its figures can be read back from it."""

import base64
import contextlib
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined

from traitscope.errors import TraitscopeError
from traitscope.report.chart import Chart
from traitscope.slda.offensive import masked
from traitscope.store.location import Location
from traitscope.store.manifest import Manifest

REPORT = "report.html"

_MOST_NOTES, _LONGEST_NOTE = 20, 1000
_FIGURES = re.compile(r'<script type="application/json" id="figures">(.*?)</script>', re.DOTALL)


class Table(NamedTuple):
    """The first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # Whether the last column is text, and not a number.
    ends_in_words: bool = False


class Tile(NamedTuple):
    """A headline figure."""

    value: str
    meaning: str
    tone: Literal["plain", "good", "doubtful"] = "plain"


@dataclass(frozen=True)
class Section:
    """A question and its answer, then paragraphs, figures and tables. None is skipped."""

    name: str
    question: str
    answer: str
    parts: Sequence[str | Chart | Table | None] = field(default_factory=list)


def render_page(
    heading: str,
    manifest: Manifest,
    limits: str,
    tiles: Sequence[Tile],
    sections: Sequence[Section],
    subject: str = "",
    terms: Mapping[str, str] | None = None,
) -> str:
    """`subject` says what was analysed, and `terms` are each followed by their definition."""
    environment = Environment(
        loader=PackageLoader("traitscope.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["chart"] = lambda part: isinstance(part, Chart)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    charts = [part for section in sections for part in section.parts if isinstance(part, Chart)]
    own_script = (files("traitscope.report") / "templates" / "report.js").read_text("utf-8")
    scripts = [chart_library(), own_script]
    return environment.get_template(REPORT).render(
        heading=heading,
        subject=subject,
        terms=terms or {},
        run=manifest,
        notes=[masked(note[:_LONGEST_NOTE]) for note in manifest.notes[:_MOST_NOTES]],
        limits=limits,
        tiles=tiles,
        sections=sections,
        figures=[vars(chart) for chart in charts],
        scripts=scripts,
        script_hashes=[_hash(script) for script in scripts],
    )


def read_figures(folder: str | Path) -> dict[str, Chart]:
    """The figures of the report in a run's output folder, by name."""
    file = Location.of(folder) / REPORT
    found = _FIGURES.search(file.read_bytes().decode()) if file.exists() else None
    if not found:
        raise TraitscopeError(
            f"{folder} has no {REPORT} with figures to read. "
            "Give the --out of score, fit-topics, train or evaluate."
        )
    return {figure["name"]: Chart(**figure) for figure in json.loads(found[1])}


def _hash(script: str) -> str:
    """By which the page's security policy lets this script run, and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def chart_library() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling takes two seconds, so the result is cached."""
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
