"""Reading a Reddit dump: `traitscope ingest` beside the usual script.

    python benchmarks/ingest.py FOLDER                        the ratio, on two million comments
    python benchmarks/ingest.py FOLDER --comments 20000000 --alone --repeats 1    memory

The made-up dump is kept in FOLDER for the next run.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import zstandard
from reddit_dump import write_dump

FIELDS = ("id", "author", "created_utc", "subreddit", "body")


def usual_script(dump: Path, out: Path) -> float:
    """Seconds to keep five fields, with no deduplication, cleaning or language check."""
    started = time.monotonic()
    schema = pa.schema((f, pa.int64() if f == "created_utc" else pa.string()) for f in FIELDS)
    reader = zstandard.ZstdDecompressor(max_window_size=2**31).stream_reader(dump.open("rb"))
    with reader, pq.ParquetWriter(out, schema) as writer:
        rows = []
        for line in io.TextIOWrapper(io.BufferedReader(reader, 2**20), encoding="utf-8"):
            comment = json.loads(line)
            if comment["author"] != "[deleted]":
                rows.append({field: comment[field] for field in FIELDS})
            if len(rows) == 100_000:
                writer.write_table(pa.Table.from_pylist(rows, schema))
                rows = []
        writer.write_table(pa.Table.from_pylist(rows, schema))
    return time.monotonic() - started


def traitscope(dump: Path, out: Path) -> dict[str, float]:
    """Seconds of the read stage and of the command, and the peak memory of its processes."""
    command = [sys.executable, "-m", "traitscope", "ingest", dump, "--out", out]
    environment = {**os.environ, "MLFLOW_TRACKING_URI": f"sqlite:///{out.parent}/mlflow.db"}
    job = psutil.Popen(command, cwd=out.parent, env=environment, stdout=subprocess.DEVNULL)
    peaks = {"python_mb": 0.0, "jvm_mb": 0.0}
    while job.poll() is None:
        now = dict.fromkeys(peaks, 0.0)
        with suppress(psutil.Error):
            for each in (job, *job.children(recursive=True)):
                now["jvm_mb" if each.name() == "java" else "python_mb"] += each.memory_info().rss
        peaks = {name: max(peak, now[name] / 2**20) for name, peak in peaks.items()}
        time.sleep(0.5)
    seconds = json.loads((out / "manifest.json").read_text())["seconds"]
    return {"read_s": seconds["read"], "command_s": seconds["total"], **peaks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--comments", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="Leave out the usual script.")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    dump = arguments.folder.resolve() / f"RC_{arguments.comments}.zst"
    if not dump.exists():
        write_dump(dump, arguments.comments)
    ratios = []
    for _ in range(arguments.repeats):
        with tempfile.TemporaryDirectory(dir=dump.parent) as scratch:
            figures = traitscope(dump, Path(scratch) / "out")
            if not arguments.alone:
                figures["script_s"] = usual_script(dump, Path(scratch) / "usual.parquet")
                ratios.append(figures["script_s"] / figures["read_s"])
        print(*(f"{name} {value:.1f}" for name, value in figures.items()), sep="  ")
    if ratios:
        median = statistics.median(ratios)
        print(f"{median:.2f}x the usual script (from {min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
