"""Reading Pushshift's full records: `traitscope ingest` beside a script, DuckDB and Polars.

The others keep five fields. They remove no duplicates or Markdown, and check no language.
"""

import io
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import duckdb
import polars as pl
import zstandard
from reddit_dump import reddit_file
from timing import WORK, command, in_turns, seconds
from usual_script import FIELDS, decompressed, usual_script

COMMENTS = 1_000_000


def with_duckdb(dump: Path) -> None:
    """It refuses a window of 2 GiB, so it gets the same records with the usual one."""
    columns = {name: "BIGINT" if name == "created_utc" else "VARCHAR" for name in FIELDS}
    rows = duckdb.read_json(str(dump), columns=columns, format="newline_delimited")
    rows.filter("author != '[deleted]'").write_parquet(str(WORK / "peer.parquet"))


def with_polars(dump: Path) -> None:
    schema = {name: pl.Int64 if name == "created_utc" else pl.String for name in FIELDS}
    rows = pl.scan_ndjson(dump, schema=schema)
    rows.filter(pl.col("author") != "[deleted]").sink_parquet(WORK / "peer.parquet")


def with_usual_window(dump: Path) -> Path:
    if not (copy := dump.with_name(f"narrow-{dump.name}")).exists():
        with decompressed(dump) as content, zstandard.open(copy, "wb") as out:
            for block in _blocks(content):
                out.write(block)
    return copy


def only_decompress(dump: Path) -> None:
    with decompressed(dump) as content:
        deque(_blocks(content), 0)


def _blocks(content: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(content.read, io.DEFAULT_BUFFER_SIZE * 128), b"")


def reading(dump: Path, cores: int) -> float:
    """The read stage, less that of a few posts, which is the workers' start."""
    # Not the default master, under which a small job has one worker or none.
    ingest = partial(command, "ingest", f"--set=spark.master=local[{cores}]", cores=cores)
    runs = ingest(dump), ingest(reddit_file(1000, is_full=True))
    print(f"  {cores} cores: {runs[0].seconds:.1f} s in all, {runs[0].all_memory} MiB", flush=True)
    return runs[0].manifest["seconds"]["read"] - runs[1].manifest["seconds"]["read"]


if __name__ == "__main__":
    dump = reddit_file(COMMENTS, is_full=True)
    narrow = with_usual_window(dump)
    peers = {
        "itself on one core": partial(reading, dump, 1),
        "the usual script": partial(seconds, partial(usual_script, dump)),
        "DuckDB": partial(seconds, partial(with_duckdb, narrow)),
        "Polars": partial(seconds, partial(with_polars, narrow)),
        "decompressing alone": partial(seconds, partial(only_decompress, dump)),
    }
    in_turns("ingest, start-up aside", partial(reading, dump, 2), peers)
