"""Spark's Python daemon in local mode, with less to do before and after every task.

It wraps a function that PySpark does not document, and saves about two seconds of a small job.
`--set spark.conf.spark.python.daemon.module=pyspark.daemon` gives Spark's own back.
"""

import gc
import sys
from collections.abc import Callable
from typing import Any

from traitscope.performance import collect_garbage_seldom


def main() -> None:
    # Spark puts zips of its own package first, which are compiled anew in each process and listed
    # anew for each task. With pip's Spark, the same files lie unpacked around them.
    sys.path[:] = [entry for entry in sys.path if "site-packages/pyspark/" not in entry]
    collect_garbage_seldom()
    import pandas  # noqa: F401  Imported once here, and not by each worker that is forked.
    from pyspark import daemon

    if hasattr(daemon, "worker"):
        daemon.worker = _freezing_imports(daemon.worker)
    daemon.manager()


def _freezing_imports(run_task: Callable[..., int]) -> Callable[..., int]:
    """Spark collects garbage after each task, which would walk all of torch every time."""
    modules = 0

    def run_task_and_freeze(*arguments: Any, **options: Any) -> int:
        nonlocal modules
        status = run_task(*arguments, **options)
        if modules != (modules := len(sys.modules)):
            gc.collect()
            gc.freeze()
        return status

    return run_task_and_freeze


if __name__ == "__main__":
    main()
