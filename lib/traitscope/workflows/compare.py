"""`traitscope compare`: how two groups or periods differ."""

import pyarrow as pa

from traitscope.analysis.compare.comparison import compare, comparison_text
from traitscope.analysis.compare.sides import CONDITIONS, Side
from traitscope.analysis.spreadsheet import Spreadsheet
from traitscope.errors import TraitscopeError
from traitscope.store.location import Location
from traitscope.store.results import StoredResults
from traitscope.workflows.request import Request


def run(request: Request) -> None:
    a, b = _sides(request)
    settings = request.settings
    comparison = compare(a, b, settings.compare)
    labels = (f"{side.results.folder}  {side.label}" for side in (a, b))
    print(comparison_text(comparison, next(labels), next(labels), settings.compare.confidence))
    if request.csv:
        table = pa.Table.from_pandas(comparison.table)
        sheet = Spreadsheet(Location.of(request.csv), settings.export.rows)
        sheet.write(table.schema, table.to_batches())


def _sides(request: Request) -> tuple[Side, Side]:
    first = StoredResults.at(request.results)
    a = Side.of(first, request.a)
    if request.other_results:
        return a, Side.of(StoredResults.at(request.other_results), request.b)
    if not request.a:
        raise TraitscopeError(f"Give a second folder, or choose a side with --a {CONDITIONS}.")
    return a, Side.of(first, request.b) if request.b else a.rest()
