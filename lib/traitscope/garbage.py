"""Python's garbage collector, for processes that are traitscope's own."""

import atexit
import gc
import sys


def collect_garbage_seldom() -> None:
    """By default it runs every 700 new objects, which slows large imports and tables of words."""
    gc.set_threshold(100_000, 20, 100)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    """Or the interpreter walks every module once more as it ends."""
    # torch's optimisers load Triton, which prints a page about leaks unless it is collected.
    if "triton" not in sys.modules:
        gc.freeze()
