"""Output folders with chosen values, written without Spark."""

import pyarrow as pa
import pyarrow.parquet as pq

from traitscope.manifest import write_manifest
from traitscope.storage import Location


def write_results(folder, models=None, **tables):
    files = []
    for name, rows in tables.items():
        (folder / name).mkdir(parents=True)
        table = pa.Table.from_pandas(rows, preserve_index=False)
        for number, part in enumerate([table[: len(table) // 2], table[len(table) // 2 :]]):
            files.append(f"{name}/{number}.parquet")
            pq.write_table(part, folder / files[-1])
    write_manifest(
        Location.of(folder), {"command": "score", "models": models or {}, "files": files}
    )
    return folder
