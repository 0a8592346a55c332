"""Adds up the tallies of a file's pieces, and fails the file if too much of it is damaged."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from traitscope.errors import TraitscopeError
from traitscope.settings.input import InputSettings
from traitscope.sources.parsing import LISTED_DAMAGE, Tally
from traitscope.sources.recognition import Source
from traitscope.sources.table import Table


def damaged_lines(
    source: Source, tallies: Sequence[Tally], settings: InputSettings
) -> list[dict[str, Any]]:
    """The file, line and problem of the first damaged records."""
    file, damaged, lines_before = source.file, [], 0
    for tally in tallies:
        if isinstance(tally.refusal, TraitscopeError):
            raise tally.refusal
        if tally.refusal:
            raise TraitscopeError(f"{file}, line {lines_before + tally.lines}: {tally.refusal}.")
        damaged += [
            {"file": file.identity, "line": lines_before + line, "problem": problem}
            for line, problem in tally.damaged
        ]
        lines_before += tally.lines
    number = sum(tally.dropped["damaged"] for tally in tallies)
    records = sum(tally.records for tally in tallies)
    if number > settings.max_damaged_lines and number > settings.max_damaged_share * records:
        raise TraitscopeError(
            f"{number:,} of the {records:,} records of {file} are damaged, "
            f"read as {source.format.name}.\n{commonest_damage(damaged)}\n"
            "Fix the file, give --format, or raise input.max_damaged_share. "
            "To ignore a column, map its role to nothing, as in --column created_at="
        )
    return damaged[:LISTED_DAMAGE]


def commonest_damage(damaged: Sequence[dict[str, Any]]) -> str:
    problem = Counter(entry["problem"] for entry in damaged).most_common(1)[0][0]
    first = next(entry for entry in damaged if entry["problem"] == problem)
    return f"For example {first['file']}, line {first['line']}: {problem}."


def describe(source: Source, tallies: Sequence[Tally]) -> dict[str, Any]:
    """A file as the manifest lists it."""
    facts: dict[str, Any] = {
        "path": source.file.identity,
        "format": source.format.name,
        "bytes": source.file.size,
        "records": sum(tally.records for tally in tallies),
    }
    if isinstance(source.format, Table):
        roles = source.format.roles.items()
        facts["columns"] = {role: source.header[place].strip() for role, place in roles}
    return facts
