"""Python's garbage collector, for processes that are traitscope's own."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    """By default it runs every 700 new objects, which slows large imports and tables of words."""
    gc.set_threshold(100_000, 20, 100)
    # Or the interpreter walks every module once more as it ends.
    atexit.register(gc.freeze)
