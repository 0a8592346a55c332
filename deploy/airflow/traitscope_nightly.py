"""Scores each night's dumps. The job finds its own work, so a missed night needs no catching up."""

from datetime import datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG

HOME = "/opt/traitscope"

with DAG(
    "traitscope_nightly",
    schedule="0 2 * * *",
    start_date=datetime(2027, 1, 1),
    catchup=False,
    max_active_runs=1,
    params={"backfill": False},
):
    SparkSubmitOperator(
        task_id="score",
        conn_id="spark_default",
        application=f"{HOME}/jobs/score.py",
        properties_file=f"{HOME}/conf/spark/standalone.conf",
        archives=f"{HOME}/environment.tar.gz#environment",
        application_args=[
            "{{ var.value.traitscope_inbox }}",
            "--out={{ var.value.traitscope_out }}",
            "--model=models:/den@champion",
            "--incremental",
            # An argument cannot be left out by a template, but this one may be repeated.
            "{{ '--backfill' if params.backfill else '--incremental' }}",
        ],
        retries=2,
        # Longer than the five minutes for which a dead driver's lease holds.
        retry_delay=timedelta(minutes=6),
    )
