"""Fails at once, with the cause, where Spark would wait for ever or fail in every task."""

import contextlib
import threading
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext

from traitscope import __version__
from traitscope.errors import TraitscopeError

EXECUTOR_GPUS = "spark.executor.resource.gpu.amount"
TASK_GPUS = "spark.task.resource.gpu.amount"


def is_local_master(master: str) -> bool:
    return master.partition("[")[0] == "local"


def check_gpu_request(conf: SparkConf) -> None:
    of_executor, of_task = (float(conf.get(key, "0")) for key in (EXECUTOR_GPUS, TASK_GPUS))
    if (of_executor or of_task) and is_local_master(conf.get("spark.master", "")):
        raise TraitscopeError(
            "Spark's local mode does not schedule GPUs. Leave out spark.*.resource.gpu.*: "
            "traitscope then uses this machine's GPU by itself."
        )
    if of_task > of_executor:
        raise TraitscopeError(
            f"A task asks for {of_task:g} GPUs ({TASK_GPUS}), and an executor has "
            f"{of_executor:g} ({EXECUTOR_GPUS}), so no task could ever start."
        )


def check_executors(context: SparkContext, wait_seconds: float) -> None:
    """Whether an executor comes, and has this release."""
    if str(context.master).startswith("spark://"):
        _check_workers(context)

    def release(_: int) -> str:
        try:
            import traitscope
        except ImportError:
            return "no traitscope"
        return f"traitscope {traitscope.__version__}"

    gave_up = threading.Timer(wait_seconds, context.cancelAllJobs)
    gave_up.start()
    try:
        (found,) = context.parallelize([0], 1).map(release).collect()
    except Py4JError:
        if not gave_up.finished.is_set() and gave_up.is_alive():
            raise
        raise TraitscopeError(
            f"No executor ran a task within {wait_seconds:g} s (spark.executor_wait_seconds). "
            f"Each asks for {_request(context)}; check that the cluster has that free."
        ) from None
    finally:
        gave_up.cancel()
    if found != f"traitscope {__version__}":
        raise TraitscopeError(
            f"The executors' Python has {found}, and the driver has {__version__}. "
            "Pack the environment with deploy/pack-environment, and give it to --archives."
        )


def _request(context: SparkContext) -> str:
    return "{} cores, {} MiB and {} GPUs".format(*_needs(context))


def _needs(context: SparkContext) -> tuple[int, int, int]:
    conf = context.getConf()
    cores = conf.get("spark.executor.cores", conf.get("spark.task.cpus", "1"))
    memory = context._jsc.sc().executorMemory()
    return int(cores), memory, int(conf.get(EXECUTOR_GPUS, "0"))


def _check_workers(context: SparkContext) -> None:
    """A standalone master keeps a job waiting that none of its workers is large enough for."""
    sizes = []
    # Only the JVM can ask the master, and not by a public interface. Without it, the wait decides.
    with contextlib.suppress(Py4JError, TypeError):
        sizes = [
            (worker.cores(), worker.memory(), _gpus(worker))
            for worker in _master_state(context).workers()
            if worker.isAlive()
        ]
    needs = _needs(context)
    if sizes and not any(all(map(int.__ge__, size, needs)) for size in sizes):
        raise TraitscopeError(
            f"An executor asks for {_request(context)}, which no worker has. The largest has "
            "{} cores, {} MiB and {} GPUs.".format(*max(sizes, key=lambda size: size[::-1]))
        )


def _master_state(context: SparkContext) -> Any:
    jvm: Any = context._jvm
    spark = jvm.org.apache.spark
    address = spark.rpc.RpcAddress.fromSparkURL(context.master)
    master = context._jsc.sc().schedulerBackend().rpcEnv().setupEndpointRef(address, "Master")
    request = getattr(getattr(spark.deploy, "DeployMessages$RequestMasterState$"), "MODULE$")
    return master.askSync(request, jvm.scala.reflect.ClassTag.Any())


def _gpus(worker: Any) -> int:
    gpus = worker.resourcesInfo().get("gpu")
    return len(gpus.get().addresses()) if gpus.isDefined() else 0
