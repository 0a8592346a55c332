"""A Spark master and two workers, whose executors share nothing with the driver but S3."""

import json
import os
import shlex
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil
import pyspark
from huggingface_hub.constants import HF_HOME

from conftest import ROOT
from servers import free_port, kill, serving, wait_for

ARCHIVE = ROOT / "build" / "environment.tar.gz"
BIN, SPARK = Path(sys.executable).parent, Path(pyspark.__file__).parent
# Each worker's made-up GPU.
GPUS = ("3", "5")
_QUICK_JAVA = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
# Five JVMs share the machine.
_LIGHT = [
    f"spark.driver.extraJavaOptions={_QUICK_JAVA}",
    f"spark.executor.extraJavaOptions={_QUICK_JAVA}",
    "spark.sql.codegen.wholeStage=false",
    "spark.sql.shuffle.partitions=4",
    "spark.ui.enabled=false",
]
_logs = count()


@dataclass
class Job:
    process: subprocess.Popen
    log: Path

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, text):
        def has_said():
            assert self.process.poll() is None, f"ended before {text}: {self.output[-3000:]}"
            return text in self.output

        wait_for(has_said, text)

    def finish(self):
        try:
            return self.process.wait(600)
        finally:
            kill(self.process)


@dataclass
class Cluster:
    url: str
    folder: Path
    workers: list[subprocess.Popen]

    @property
    def driver(self):
        return self.folder / "driver"

    def start(self, job, *arguments, conf=(), is_archived=False):
        """Most jobs find the environment unpacked, which saves each of them half a minute."""
        settings = ["spark.executor.cores=1", "spark.executor.memory=1g", "spark.driver.memory=1g"]
        settings += [*_LIGHT, "spark.cores.max=2", *conf]
        if not is_archived:
            settings.append(f"spark.pyspark.python={self.folder}/environment/bin/python")
        command = [
            *(BIN / "spark-submit", "--master", self.url),
            *("--properties-file", ROOT / "conf" / "spark" / "standalone.conf"),
            *(part for setting in settings for part in ("--conf", setting)),
            *(["--archives", f"{ARCHIVE}#environment"] if is_archived else []),
            ROOT / "jobs" / f"{job}.py" if isinstance(job, str) else job,
            *arguments,
        ]
        log = self.driver / f"job-{next(_logs)}.log"
        variables = {"PATH": f"{BIN}:{os.environ['PATH']}", "TMPDIR": str(self.driver)}
        variables |= {"SPARK_LOCAL_DIRS": str(self.driver), "PYTHONUNBUFFERED": "1"}
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.driver,
                env=os.environ | variables,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return Job(process, log)

    def run(self, *arguments, status=0, **how):
        job = self.start(*arguments, **how)
        assert job.finish() == status, job.output[-5000:]
        return job.output

    def executors(self):
        children = [child for w in self.workers for child in psutil.Process(w.pid).children()]
        return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


@contextmanager
def standalone(folder):
    for name in ("driver", "environment", "home", "spark", "work"):
        (folder / name).mkdir()
    subprocess.run(["tar", "xf", ARCHIVE, "-C", folder / "environment"], check=True)
    port, page = free_port(), free_port()
    master = [SPARK / "bin" / "spark-class", "org.apache.spark.deploy.master.Master"]
    master += ["--host", "127.0.0.1", "--port", port, "--webui-port", page]
    url, variables = (
        f"spark://127.0.0.1:{port}",
        {"SPARK_HOME": str(SPARK), "SPARK_DAEMON_JAVA_OPTS": _QUICK_JAVA},
    )

    def both_have_joined():
        with urllib.request.urlopen(f"http://127.0.0.1:{page}/json/") as answer:
            return json.load(answer)["aliveworkers"] == len(GPUS)

    with ExitStack() as running:
        running.enter_context(
            serving(master, page, folder / "master.log", env=os.environ | variables)
        )
        workers = [running.enter_context(_worker(url, folder, gpu)) for gpu in GPUS]
        wait_for(both_have_joined, "the workers")
        yield Cluster(url, folder, workers)


def _worker(url, folder, gpu):
    discovery, port = folder / f"find-gpu-{gpu}", free_port()
    discovery.write_text(f"#!/bin/sh\necho '{json.dumps({'name': 'gpu', 'addresses': [gpu]})}'\n")
    discovery.chmod(0o755)
    hidden = [ROOT, HF_HOME, folder / "driver", folder / "home", *folder.parent.glob("run*")]
    worker = [folder / "spark/bin/spark-class", "org.apache.spark.deploy.worker.Worker", url]
    worker += ["--cores", 2, "--memory", "4g", "--port", port, "--work-dir", folder / "work" / gpu]
    steps = [
        ["mount", "--bind", SPARK, folder / "spark"],
        ["mount", "--bind", "-o", "ro", folder / "environment", folder / "environment"],
        *(["mount", "-t", "tmpfs", "-o", "ro", "none", place] for place in hidden),
        ["exec", *worker, "--host", "127.0.0.1", "--webui-port", 0],
    ]
    variables = {name: os.environ[name] for name in os.environ if name.startswith(("AWS_", "JAVA"))}
    variables |= {
        "PATH": os.defpath,
        "HOME": str(folder / "home"),
        "SPARK_HOME": str(folder / "spark"),
        "SPARK_DAEMON_JAVA_OPTS": _QUICK_JAVA,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_WORKER_OPTS": "-Dspark.worker.resource.gpu.amount=1 "
        f"-Dspark.worker.resource.gpu.discoveryScript={discovery}",
    }
    script = " && ".join(shlex.join(map(str, step)) for step in steps)
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    return serving(command, port, folder / f"worker-{gpu}.log", env=variables, cwd=folder / "work")
