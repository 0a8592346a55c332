"""Spark's Python daemon in local mode, with less to do before and after every task."""

import gc
import sys
from typing import Any

from traitscope.garbage import collect_garbage_seldom


def main() -> None:
    # Spark puts zips of its own package first, which are compiled anew in each process and listed
    # anew for each task. With pip's Spark, the same files lie unpacked around them.
    sys.path[:] = [entry for entry in sys.path if "site-packages/pyspark/" not in entry]
    collect_garbage_seldom()
    import pandas  # noqa: F401  Imported once here, and not by each worker that is forked.
    from pyspark import daemon

    run_task, modules = daemon.worker, 0

    def run_task_and_freeze(*arguments: Any) -> int:
        """Spark collects garbage after each task, which would walk all of torch every time."""
        nonlocal modules
        status = run_task(*arguments)
        if modules != (modules := len(sys.modules)):
            gc.collect()
            gc.freeze()
        return status

    daemon.worker = run_task_and_freeze  # type: ignore[assignment]
    daemon.manager()


if __name__ == "__main__":
    main()
