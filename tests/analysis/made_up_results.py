"""Output folders with chosen values, written without Spark."""

import pyarrow as pa
import pyarrow.parquet as pq

from traitscope.settings.loading import load_settings, recorded_settings
from traitscope.store.location import Location
from traitscope.store.manifest import Manifest, write_manifest


def write_results(folder, models=None, **tables):
    files = []
    for name, rows in tables.items():
        (folder / name).mkdir(parents=True)
        table = pa.Table.from_pandas(rows, preserve_index=False)
        for number, part in enumerate([table[: len(table) // 2], table[len(table) // 2 :]]):
            files.append(f"{name}/{number}.parquet")
            pq.write_table(part, folder / files[-1])
    recorded = recorded_settings(load_settings())
    manifest = Manifest(command="score", models=models or {}, settings=recorded, files=files)
    write_manifest(Location.of(folder), manifest)
    return folder
