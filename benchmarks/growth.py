"""How PEN's time and memory grow with the posts, and what a second core gains."""

import subprocess
import sys
from functools import partial

from timing import Finished, command, seconds
from tweets import tweets_file

_BUSY = [sys.executable, "-c", "sum(n * n for n in range(50_000_000))"]


def pen(millions: float, cores: int | None = None) -> Finished:
    run = command("score", tweets_file(round(millions * 1e6)), "--only", "pen", cores=cores)
    print(
        f"{millions:g} million posts on {cores or 'all'} cores: {run.seconds:.0f} s, "
        f"peak MiB {run.memory}, stages {run.manifest['seconds']}",
        flush=True,
    )
    return run


def busy_loops(number: int) -> None:
    for loop in [subprocess.Popen(_BUSY) for _ in range(number)]:
        loop.wait()


def main() -> None:
    small, large, alone = pen(0.5, cores=2), pen(5, cores=2), pen(5, cores=1)
    growth = {name: large.memory[name] / peak for name, peak in small.memory.items()}
    memory = ", ".join(f"{name} {ratio:.2f}x" for name, ratio in growth.items())
    print(f"Ten times the posts: {large.seconds / small.seconds:.1f}x the time; memory: {memory}")
    one, two = (seconds(partial(busy_loops, number)) for number in (1, 2))
    print(
        f"Two cores: {alone.seconds / large.seconds:.2f}x one, where two loops that share nothing "
        f"get {2 * one / two:.2f}x"
    )
    pen(10)


if __name__ == "__main__":
    main()
