"""Runs training's epochs in several processes, through Spark's TorchDistributor."""

import logging
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from pyspark.ml.torch.distributor import TorchDistributor
from pyspark.sql import SparkSession
from torch import distributed

from traitscope.den.epochs import Lesson, run_epochs
from traitscope.den.model import DenModel
from traitscope.spark.session import is_local
from traitscope.store.location import Location


def run_epochs_distributed(
    spark: SparkSession, work: Location, model: DenModel, lesson: Lesson
) -> None:
    """On a cluster each process is a task, and reads the model from `work` like the graphs."""
    with tempfile.TemporaryDirectory() as scratch:
        # The executors may have no way to the hub.
        train = model.description.train.model_copy(update={"keep_encoder": True})
        whole = model.description.model_copy(update={"train": train})
        replace(model, description=whole).save(Path(scratch))
        Location.of(scratch).copy_to(work)
    is_here = is_local(spark.sparkContext)
    has_gpus = not is_here and bool(spark.conf.get("spark.task.resource.gpu.amount", None))
    distributor = TorchDistributor(model.description.train.processes, is_here, has_gpus)
    distributor.logger.setLevel(logging.WARNING)
    distributor.run(_train_in_process, work, lesson)


def _train_in_process(saved: Location, lesson: Lesson) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("traitscope").setLevel(logging.INFO)
    device = "cpu"
    if gpus := torch.cuda.device_count():
        device = f"cuda:{int(os.environ['LOCAL_RANK']) % gpus}"
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if gpus else "gloo")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            saved.copy_to(Location.of(scratch))
            run_epochs(DenModel.load(Path(scratch), device), lesson)
    finally:
        distributed.destroy_process_group()
