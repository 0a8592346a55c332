"""Which device and how many threads a task computes with."""

import os
from collections.abc import Iterator

import pandas as pd
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from traitscope.encoder.settings import Precision


def task_device() -> str:
    """The GPU that Spark gave this task, else the CPU. Also holds torch to the task's cores."""
    import torch

    task = TaskContext.get()
    assert task is not None
    torch.set_num_threads(task.cpus())
    os.environ["RAYON_NUM_THREADS"] = str(task.cpus())  # The tokenizer's.
    if "gpu" not in task.resources():
        return "cpu"
    return gpu_device(task.resources()["gpu"].addresses[0], os.environ.get("CUDA_VISIBLE_DEVICES"))


def gpu_device(address: str, visible: str | None) -> str:
    """Spark names a GPU as the machine does, and torch by its place among the visible ones."""
    addresses = visible.split(",") if visible else []
    return f"cuda:{addresses.index(address) if address in addresses else address}"


def executor_hardware(spark: SparkSession, wanted: Precision) -> tuple[str, Precision]:
    """An executor's kind of device and its precision, which then holds for the whole run."""

    def probe(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        from traitscope.encoder.model import choose_precision

        device = task_device()
        answer = f"{device.partition(':')[0]} {choose_precision(wanted, device)}"
        return (pd.Series(answer, batch.index) for batch in batches)

    asked = spark.range(1, numPartitions=1).select(F.pandas_udf(probe, "string")("id"))
    device, precision = asked.collect()[0][0].split()
    return device, precision
