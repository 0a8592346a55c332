import json
import os
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import settings

from servers import free_port, s3_environment
from traitscope.cli import main
from traitscope.settings.run import SparkSettings

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "examples" / "demo.jsonl"

# Before Spark starts, so that its workers can reach the tests' S3 server, and no other.
os.environ |= s3_environment(free_port())

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def mlflow_store(tmp_path_factory):
    """One real MLflow store for all tests, outside the checkout."""
    folder = tmp_path_factory.mktemp("mlflow")
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.chdir(folder)
    yield os.environ["MLFLOW_TRACKING_URI"]
    os.chdir(ROOT)


@pytest.fixture(scope="session")
def data():
    """Real public data, which is not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from traitscope.spark.session import start_spark

    log_file = tmp_path_factory.mktemp("spark") / "spark.log"
    session = start_spark(SparkSettings(master="local[2]"), log_file, input_bytes=0)
    yield session
    session.stop()


@dataclass
class Result:
    folder: Path

    @property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_text())

    def table(self, name):
        return pq.read_table(self.folder / name).to_pandas()


@pytest.fixture(scope="session")
def traitscope(spark, tmp_path_factory):
    """Runs a command that must succeed, in this process and on the shared Spark session."""

    def run(*arguments, out=None):
        out = out or tmp_path_factory.mktemp("run") / "out"
        assert main([*map(str, arguments), "--out", str(out)]) == 0
        return Result(out)

    return run


@pytest.fixture
def refusal(spark, tmp_path, capsys):
    """Runs a command that must fail cleanly, and returns its message."""

    def run(*arguments, out=None):
        capsys.readouterr()
        assert main([*map(str, arguments), "--out", str(out or tmp_path / "refused")]) == 1
        message = capsys.readouterr().err.partition("traitscope: ")[2]
        assert "Details:" not in message, f"an unexpected error: {message}"
        assert 0 < len(message.splitlines()) <= 6
        return message

    return run
