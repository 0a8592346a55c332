"""Times traitscope beside a peer, in turns, and prints the ratio with its spread."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

REPEATS = int(os.environ.get("REPEATS", "3"))
WORK = Path(os.environ.get("BENCH_FOLDER", Path(__file__).parents[1] / "build" / "bench"))


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(
    title: str, ours: Callable[[], object], peers: Mapping[str, Callable[[], object]]
) -> float:
    """All do the same amount of work. Returns our median time."""
    timed = {name: partial(seconds, work) for name, work in peers.items()}
    return in_turns(title, partial(seconds, ours), timed)


def in_turns(
    title: str, ours: Callable[[], float], peers: Mapping[str, Callable[[], float]]
) -> float:
    """The same for work that gives its own seconds."""
    rounds = [[work() for work in (ours, *peers.values())] for _ in range(REPEATS)]
    own, *others = zip(*rounds, strict=True)
    for name, theirs in zip(peers, others, strict=True):
        report(title, name, own, theirs)
    return statistics.median(own)


def report(title: str, peer: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
    ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
    print(
        f"{title}: {statistics.median(ratios):.1f}x {peer} ({min(ratios):.1f} to "
        f"{max(ratios):.1f}); {statistics.median(ours):.3g} s against "
        f"{statistics.median(theirs):.3g} s",
        flush=True,
    )


@dataclass(frozen=True)
class Finished:
    """Memory is the peak, in MiB, of the driver, of its Python workers together, and of Java."""

    seconds: float
    memory: dict[str, int]
    # The peak of all its processes together, and of its folders.
    all_memory: int
    disk: int
    manifest: dict


def command(*arguments: object, cores: int | None = None, out: str = "out") -> Finished:
    """Run `traitscope` as a user would, with that folder of `WORK` for its results."""
    import psutil

    WORK.mkdir(parents=True, exist_ok=True)
    line = [sys.executable, "-m", "traitscope", *map(str, arguments), "--out", out]
    pinned = ["taskset", "--cpu-list", f"0-{cores - 1}"] if cores else []
    shutil.rmtree(WORK / out, ignore_errors=True)
    peaks = dict.fromkeys(("driver", "workers", "java", "all", "disk"), 0)
    started, disk_before = time.perf_counter(), shutil.disk_usage(WORK).used
    with (WORK / "log").open("w") as log:
        job = subprocess.Popen([*pinned, *line], cwd=WORK, stdout=log, stderr=log)
        while job.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                driver = psutil.Process(job.pid)
                now = {"driver": driver.memory_info().rss, "workers": 0, "java": 0}
                for child in driver.children(recursive=True):
                    now["java" if child.name() == "java" else "workers"] += child.memory_info().rss
                now |= {
                    "all": sum(now.values()),
                    "disk": shutil.disk_usage(WORK).used - disk_before,
                }
                peaks = {name: max(peak, now[name] >> 20) for name, peak in peaks.items()}
                job.wait(0.5)
    elapsed = time.perf_counter() - started
    if job.returncode:
        raise SystemExit((WORK / "log").read_text())
    together, disk = peaks.pop("all"), peaks.pop("disk")
    manifest = json.loads((WORK / out / "manifest.json").read_bytes())
    return Finished(elapsed, peaks, together, disk, manifest)


def on_both_cores(work: Callable[[list[str]], object], texts: list[str]) -> float:
    """The seconds of two processes that each take half of the texts."""
    halves = [get_context("fork").Process(target=work, args=[texts[n::2]]) for n in range(2)]
    started = time.perf_counter()
    for process in halves:
        process.start()
    for process in halves:
        process.join()
        assert process.exitcode == 0
    return time.perf_counter() - started
