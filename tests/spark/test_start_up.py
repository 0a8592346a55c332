"""The shortcuts that start-up takes work, have a way back, and leave the caller alone."""

import gc
import json
import os
import subprocess
import sys

from pyspark import daemon

from traitscope.spark import worker_daemon

WHAT_RUNS = """
import gc, json, sys
import psutil, traitscope

spark = traitscope.session("examples/demo.jsonl", settings=json.loads(sys.argv[1]))
(java,) = (each for each in psutil.Process().children(True) if each.name() == "java")
print(spark.sparkContext.parallelize([0], 1).map(lambda _: gc.get_threshold()[0]).collect()[0])
print("-XX:-BytecodeVerificationRemote" in java.cmdline())
"""


def in_new_process(script, *arguments):
    root = os.path.join(os.path.dirname(__file__), "..", "..")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.check_output(command, text=True, cwd=root, env=environment).split()


def test_both_shortcuts_are_taken_unless_the_settings_say_otherwise():
    assert in_new_process(WHAT_RUNS, "{}") == ["100000", "True"]
    back = {
        "spark.conf.spark.python.daemon.module": "pyspark.daemon",
        "spark.conf.spark.driver.extraJavaOptions": "",
    }
    threshold, is_unverified = in_new_process(WHAT_RUNS, json.dumps(back))
    assert int(threshold) < 100_000 and is_unverified == "False"


def test_a_worker_freezes_what_it_has_imported(spark):
    tasks = spark.sparkContext.parallelize(range(8), 8)
    assert max(tasks.map(lambda _: gc.get_freeze_count()).collect()) > 10_000


def test_a_pyspark_without_the_wrapped_function_gets_its_own_daemon(monkeypatch):
    started = []
    monkeypatch.delattr(daemon, "worker")
    monkeypatch.setattr(daemon, "manager", lambda: started.append(True))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(worker_daemon, "collect_garbage_seldom", lambda: None)
    worker_daemon.main()
    assert started and not hasattr(daemon, "worker")


def test_importing_and_failing_to_fetch_leave_the_environment_as_it_was(tmp_path):
    script = """
import os, sys
os.environ["MLFLOW_TRACKING_URI"] = sys.argv[1]
import traitscope, traitscope.pipeline.run, traitscope.tracking.aliases
print(*(name for name in os.environ if name.startswith("MLFLOW_")))
try:
    traitscope.rollback("nothing")
except traitscope.TraitscopeError:
    print("MLFLOW_DISABLE_TELEMETRY" in os.environ)
"""
    said = in_new_process(script, f"sqlite:///{tmp_path}/mlflow.db")
    assert said == ["MLFLOW_TRACKING_URI", "False"]
