"""`traitscope export`: a table of the results as CSV for a spreadsheet."""

from pathlib import Path

from traitscope.analysis.spreadsheet import LONGEST_CELL, Spreadsheet
from traitscope.store.location import Location
from traitscope.store.results import StoredResults
from traitscope.workflows.request import Request


def run(request: Request) -> None:
    settings = request.settings.export
    results, target = StoredResults.at(request.results), Location.of(request.csv)
    name = settings.table
    if "table" not in settings.model_fields_set and Path(target.name).stem in results.table_names:
        name = Path(target.name).stem
    table, sheet = results.table(name), Spreadsheet(target, settings.rows)
    sheet.write(table.schema, table.to_batches())
    for file, rows in sheet.rows.items():
        print(f"Wrote {rows:,} rows of {name} to {file}")
    if len(sheet.rows) > 1:
        print(
            f"The table is split, at {settings.rows:,} rows a file (export.rows): a spreadsheet "
            "drops all after its 1,048,576th line."
        )
    if sheet.cells_cut:
        print(f"{sheet.cells_cut:,} cells were cut to {LONGEST_CELL:,} characters to fit.")
