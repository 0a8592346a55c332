"""What a task computes with: its device and threads, and the encoder."""

import os
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pyspark import RDD, SparkConf, SparkContext, TaskContext
from pyspark.resource import ExecutorResourceRequests, ResourceProfileBuilder, TaskResourceRequests
from pyspark.sql import DataFrame

from traitscope.encoder.choices import Device, Precision
from traitscope.errors import TraitscopeError
from traitscope.settings.den import EncoderSettings
from traitscope.spark.cluster import EXECUTOR_GPUS, TASK_GPUS
from traitscope.spark.session import is_local
from traitscope.spark.shipping import Shipped
from traitscope.store.manifest import Facts

Item = TypeVar("Item")
Parted = TypeVar("Parted", RDD[Any], DataFrame)


@dataclass(frozen=True)
class Hardware:
    """What the encoder runs on, throughout a run."""

    is_local: bool
    # What the encoder's stages ask for; 0 where there is no GPU, or every task has one anyway.
    gpus_per_task: float
    device: str = "cpu"
    precision: Precision = "fp32"
    # The GPU that Spark gave the first task, by the machine's name for it.
    assigned: str | None = None
    wanted: Device = "auto"
    # With a GPU in local mode: how many tasks may use it, and the cores of each.
    most_tasks: int = 0
    cores: int = 0
    has_transformer: bool = True

    def few_at_once(self, rows: Parted) -> Parted:
        """The input of a stage of the encoder. Every task's process takes memory on the GPU."""
        return rows.coalesce(self.most_tasks) if self.most_tasks else rows

    def ask_for_gpus(self, tasks: RDD[Item]) -> RDD[Item]:
        if not self.gpus_per_task:
            return tasks
        conf = tasks.context.getConf()
        cpus = int(conf.get("spark.task.cpus", "1"))
        needs = TaskResourceRequests().cpus(cpus).resource("gpu", self.gpus_per_task)
        profile = ResourceProfileBuilder().require(needs)
        if conf.get("spark.dynamicAllocation.enabled", "").strip().lower() == "true":
            profile.require(_gpu_executors(conf))
        return tasks.withResources(profile.build)

    def stage_with_gpus(self, rows: DataFrame) -> DataFrame:
        """The rows, computed in a stage that asks for GPUs. Before Spark 4 only an RDD can ask."""
        if not self.gpus_per_task:
            return rows
        tasks = self.ask_for_gpus(rows.rdd)
        return rows.sparkSession.createDataFrame(tasks, rows.schema, verifySchema=False)

    def task_device(self) -> str:
        """The GPU that is this task's, else the CPU. Also holds torch to the task's cores."""
        import torch

        from traitscope.encoder.device import choose_device

        if task := TaskContext.get():
            cores = max(self.cores, task.cpus())
            torch.set_num_threads(cores)
            os.environ["RAYON_NUM_THREADS"] = str(cores)  # The tokenizer's.
        if self.wanted == "cpu":
            return "cpu"
        if address := assigned_gpu():
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            return choose_device(self.wanted, gpu_number(address, visible))
        if self.wanted == "cuda" and not self.is_local:
            raise TraitscopeError(f"encoder.device is cuda, but {EXECUTOR_GPUS} is not set.")
        # Local mode assigns nothing. A worker keeps to one GPU, where its model is loaded.
        return choose_device(self.wanted if self.is_local else "cpu", os.getpid())


# For a static encoder, which gains nothing from a GPU or another precision.
ANY_PROCESSOR = Hardware(is_local=False, gpus_per_task=0, wanted="cpu", has_transformer=False)


@dataclass(frozen=True)
class ShippedEncoder:
    files: Shipped
    # With the precision that was chosen.
    settings: EncoderSettings
    hardware: Hardware

    def settings_in_task(self) -> EncoderSettings:
        return self.settings.model_copy(update={"name": str(self.files.folder())})

    def task_device(self) -> str:
        return self.hardware.task_device()

    @property
    def facts(self) -> Facts:
        used = {"device": self.hardware.device, "precision": self.hardware.precision}
        return Facts(encoder={**used, "assigned_gpu": self.hardware.assigned})


def assigned_gpu() -> str | None:
    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    return gpus.addresses[0] if gpus else None


def gpu_number(address: str, visible: str | None) -> int:
    """Spark names a GPU as the machine does, and torch by its place among the visible ones."""
    addresses = visible.split(",") if visible else []
    if address in addresses:
        return addresses.index(address)
    if address.isdecimal():
        return int(address)
    raise TraitscopeError(
        f"Spark assigned the GPU {address}, which CUDA_VISIBLE_DEVICES does not list. "
        "Let the discovery script give the GPUs' numbers."
    )


def _gpu_executors(conf: SparkConf) -> ExecutorResourceRequests:
    """Dynamic allocation starts executors for each profile, which inherit no GPU."""
    prefix = EXECUTOR_GPUS.removesuffix("amount")
    script, vendor = (conf.get(prefix + key, "") for key in ("discoveryScript", "vendor"))
    needs = ExecutorResourceRequests()
    needs.resource("gpu", int(conf.get(EXECUTOR_GPUS, "1")), script, vendor)
    return needs.cores(int(conf.get("spark.executor.cores", conf.get("spark.task.cpus", "1"))))


def find_hardware(
    context: SparkContext | None,
    precision: Precision,
    gpus_per_task: float,
    may_be_int8: bool,
    earlier: str | None = None,
    device: Device = "auto",
) -> Hardware:
    """Ask one executor, so that all compute in the precision that suits it and the encoder.

    Under `auto`, the precision of `earlier` results is kept wherever the executor has it.
    """
    hardware, slots = Hardware(is_local=True, gpus_per_task=0, wanted=device), 1
    if context:
        conf, slots = context.getConf(), context.defaultParallelism
        asks = device != "cpu" and conf.contains(EXECUTOR_GPUS) and not conf.contains(TASK_GPUS)
        hardware = Hardware(is_local(context), gpus_per_task if asks else 0, wanted=device)

    def probe(_: int) -> Hardware:
        import torch

        from traitscope.encoder.linear import choose_precision, precision_as_before

        own = hardware.task_device()
        asked = precision_as_before(earlier, own) if precision == "auto" else precision
        kind, chosen = own.partition(":")[0], choose_precision(asked, own, may_be_int8)
        found = replace(hardware, device=kind, precision=chosen, assigned=assigned_gpu())
        if kind == "cpu":
            # No other task need try the GPU, or get another precision's results from one.
            return replace(found, wanted="cpu")
        if not hardware.is_local:
            return found
        tasks = torch.cuda.device_count() * int(1 / gpus_per_task)
        return replace(found, most_tasks=tasks, cores=slots // tasks)

    if not context:
        return probe(0)
    return hardware.ask_for_gpus(context.parallelize([0], 1).map(probe)).collect()[0]
