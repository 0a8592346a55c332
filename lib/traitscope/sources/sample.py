"""The records by which a file's format and columns are judged."""

from collections import Counter
from itertools import islice
from typing import Any

from traitscope.errors import TraitscopeError
from traitscope.settings.input import InputSettings
from traitscope.sources.columns import normal
from traitscope.sources.files import InputFile
from traitscope.sources.labels import is_filled, is_judged_by_cells
from traitscope.sources.records import Container, Refused
from traitscope.sources.table import Row

_SAMPLE_RECORDS = 200
# The driver looks this far for what the sample lacks, and to the end for what the user named.
SEARCHED_RECORDS = 50_000


def first_records(container: Container, file: InputFile) -> list[Any]:
    """Those that can be read."""
    sample = []
    for line, record in islice(container.records(None), _SAMPLE_RECORDS):
        if isinstance(record, Refused):
            raise TraitscopeError(f"{file}, line {line}: {record}.")
        if _is_sound(record):
            sample.append(record)
    return sample


def telling_rows(
    rows: Container, file: InputFile, header: Row, settings: InputSettings
) -> list[Row]:
    """The first rows, and later ones that fill a possible label which those mostly leave empty."""
    sample = first_records(rows, file)
    places = [p for p, title in enumerate(header) if is_judged_by_cells(title, settings.labels)]
    filled = Counter(place for row in sample for place in places if is_filled(row[place]))
    sparse = {place for place in places if 2 * filled[place] < _SAMPLE_RECORDS}
    named = {place for place in sparse if normal(header[place]) in map(normal, settings.labels)}
    later = enumerate(islice(rows.records(None), _SAMPLE_RECORDS, None), _SAMPLE_RECORDS)
    for number, (_, row) in later if sparse else ():
        if _is_sound(row) and (found := {place for place in sparse if is_filled(row[place])}):
            sample.append(row)
            filled.update(found)
            sparse -= {place for place in found if 2 * filled[place] >= _SAMPLE_RECORDS}
        if not sparse or (number >= SEARCHED_RECORDS and sparse.isdisjoint(named)):
            break
    return sample


def _is_sound(record: Any) -> bool:
    return record is not None and not isinstance(record, Exception)
