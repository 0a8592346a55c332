"""The API leaves a caller's Spark and MLflow as it found them."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mlflow
import pandas as pd

import traitscope as api
from conftest import DEMO

TWO_SESSIONS = f"""
import traitscope
traitscope.session(sized_for={str(DEMO)!r}).stop()
spark = traitscope.session(settings={{"spark.master": "local[3]"}})
print(spark.sparkContext.defaultParallelism, spark.conf.get("spark.sql.codegen.wholeStage"))
"""


def test_a_later_session_keeps_nothing_of_one_for_a_small_dump():
    ran = subprocess.run([sys.executable, "-c", TWO_SESSIONS], capture_output=True, text=True)
    assert ran.stdout.split() == ["3", "true"], ran.stderr


def test_a_command_in_a_thread_and_inside_a_run_disturbs_neither(spark, tmp_path):
    def fit_inside_a_run():
        experiment = mlflow.create_experiment("mine")
        with mlflow.start_run(experiment_id=experiment) as mine:
            results = api.fit_topics(DEMO, tmp_path / "out", register="inside-a-run")
            assert mlflow.active_run().info.run_id == mine.info.run_id
        with mlflow.start_run() as later:
            return results.manifest, later.info.experiment_id

    with ThreadPoolExecutor(1) as thread:
        manifest, later_experiment = thread.submit(fit_inside_a_run).result()

    assert spark.range(3).count() == 3
    ours = mlflow.get_run(manifest["mlflow"]["run_id"])
    assert later_experiment != ours.info.experiment_id
    (logged,) = ours.outputs.model_outputs
    assert mlflow.get_logged_model(logged.model_id).experiment_id == ours.info.experiment_id
    model = mlflow.pyfunc.load_model("models:/inside-a-run/1")
    assert model.predict(pd.DataFrame({"text": ["so happy"]})).pen_label[0] == "extraversion"
