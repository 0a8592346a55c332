"""How the default job's time, memory and disk grow with ten times the comments.

An argument gives the larger size, in millions.
"""

import sys

from reddit_dump import reddit_file
from timing import WORK, Finished, command


def score(comments: int) -> Finished:
    run = command("score", reddit_file(comments))
    stored = sum(file.stat().st_size for file in (WORK / "out").rglob("*")) >> 20
    print(
        f"{comments:,} comments: {run.seconds:.0f} s; peak {run.all_memory} MiB of memory "
        f"{run.memory} and {run.disk} MiB of disk; {stored} MiB of results; "
        f"stages {run.manifest['seconds']}",
        flush=True,
    )
    return run


def main(millions: str = "1") -> None:
    small, large = (score(round(float(millions) * size)) for size in (1e5, 1e6))
    print(
        f"Ten times the comments: {large.seconds / small.seconds:.1f}x the time, "
        f"{large.all_memory / small.all_memory:.2f}x the memory"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
