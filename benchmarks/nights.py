"""What a night costs after many earlier posts or, with the argument `nights`, many nights."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import psutil
from timing import REPEATS, WORK, seconds
from tweets import tweets_file

IN_A_NIGHT, NIGHTS = 1_000, 100


def deliver(file: Path, lines: list[bytes]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"".join(lines))
    # Or the run would wait to see whether it is still being written.
    os.utime(file, (0, 0))


def score(folder: Path) -> None:
    line = [sys.executable, "-m", "traitscope", "score", "inbox", "--incremental", "--out", "out"]
    subprocess.run(line, cwd=folder, check=True, capture_output=True)


def history(posts: int) -> Path:
    """A folder with that many posts scored, and a night by the same users in its inbox."""
    folder = WORK / f"nights-{posts}"
    if not (folder / "before").exists():
        shutil.rmtree(folder, ignore_errors=True)
        lines = tweets_file(posts + IN_A_NIGHT).read_bytes().splitlines(keepends=True)
        deliver(folder / "inbox" / "1.csv", lines[:posts])
        score(folder)
        deliver(folder / "inbox" / "2.csv", lines[posts:])
        (folder / "out").rename(folder / "before")
    return folder


def night(folder: Path) -> float:
    shutil.rmtree(folder / "out", ignore_errors=True)
    shutil.copytree(folder / "before", folder / "out", copy_function=os.link)
    return seconds(partial(score, folder))


def after_many_posts() -> None:
    folders = history(3_000), history(3_000_000)
    rounds = [[night(folder) for folder in folders] for _ in range(REPEATS)]
    few, many = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratios = sorted(large / small for small, large in rounds)
    print(
        f"A night after 3 million posts takes {statistics.median(ratios):.2f}x one after 3,000 "
        f"({ratios[0]:.2f} to {ratios[-1]:.2f}); {many:.1f} s against {few:.1f} s"
    )
    for folder in folders:
        print(folder.name, json.loads((folder / "out/manifest.json").read_bytes())["seconds"])
    print("Bytes for each post:", {name: size // 3_001_000 for name, size in _sizes(folders[1])})


def after_many_nights() -> None:
    """In one Spark session, so that start-up does not hide any growth."""
    import traitscope
    from traitscope.settings.run import SparkSettings
    from traitscope.spark.session import start_spark

    lines = tweets_file(NIGHTS * IN_A_NIGHT).read_bytes().splitlines(keepends=True)
    folder, times = WORK / "many-nights", []
    shutil.rmtree(folder, ignore_errors=True)
    start_spark(SparkSettings(master="local[2]"), WORK / "log", input_bytes=0)
    run = partial(traitscope.score, folder / "inbox", folder / "out", incremental=True)
    for number in range(NIGHTS):
        deliver(folder / "inbox" / f"{number:03}.csv", lines[number * IN_A_NIGHT :][:IN_A_NIGHT])
        before = _processor_seconds()
        with redirect_stdout(None):
            times.append((seconds(run), _processor_seconds() - before))
        if len(times) % 10 == 0:
            files = len(list((folder / "out").rglob("*.parquet")))
            taken, busy = map(statistics.median, zip(*times[-10:], strict=True))
            figures = f"{taken:.1f} s, {busy:.1f} s of processors, {files} files"
            print(f"Nights {number - 8} to {number + 1}: {figures}", flush=True)


def _processor_seconds() -> float:
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


def _sizes(folder: Path) -> list[tuple[str, int]]:
    out = folder / "out"
    tables = sorted({file.parent for file in out.rglob("*.parquet")})
    return [(t.name, sum(file.stat().st_size for file in t.iterdir())) for t in tables]


if __name__ == "__main__":
    for name in sys.argv[1:] or ["posts"]:
        {"posts": after_many_posts, "nights": after_many_nights}[name]()
