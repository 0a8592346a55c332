"""Writes `838d797.tar.xz`: what that release makes of the made-up examples.

    PYTHONPATH=CHECKOUT_OF_838d797/lib python tests/released/make_archive.py

It needs tokenizers below 1.0. Later code must open the archive as it is, so do not make it again
to get a test to pass.
"""

import json
import os
import re
import shutil
import string
import tarfile
from pathlib import Path

import mlflow
import torch
from pyspark.ml import PipelineModel
from transformers import BertConfig, BertModel, BertTokenizer

import traitscope
from traitscope.cli import main

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
# Manifests record absolute paths.
WORK = Path("/tmp/released")
KEPT = ["inputs", "slda", "den", "results", "nightly", "pseudonymised", "pipeline", "mlflow"]
KEY = "a made-up secret"


def run(command: str) -> None:
    if main([*command.split(), "--set", "encoder.precision=fp32"]):
        raise SystemExit(f"Failed: {command}")


def write_encoder(folder: Path, text: str) -> None:
    """A tiny BERT with random weights, so that the tests download nothing."""
    words = sorted({*re.findall("[a-z]+", text.lower()), *string.punctuation})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "max_position_embeddings": 128}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=2, num_attention_heads=2, **sizes)
    BertModel(config).save_pretrained(folder)
    BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(folder)


def write_nights(folder: Path, records: list[dict]) -> None:
    """Three dumps. The last two delete earlier posts, and the third repeats a few, one deleted."""
    first, second, third = (records[night::3] for night in range(3))
    deleting = [{**record, "author": "[deleted]", "body": "[deleted]"} for record in first[:2]]
    # Half of the users write nothing in the third.
    third = [record for record in third if record["author"] < "demo_user_20"]
    nights = first, [*second, deleting[0]], [*third, deleting[1], first[0], *second[:3]]
    folder.mkdir()
    for number, night in enumerate(nights, 1):
        file = folder / f"{number}.jsonl"
        file.write_text("".join(f"{json.dumps(record)}\n" for record in night), "utf-8")
        os.utime(file, (1.7e9, 1.7e9))


def score_two_nights(name: str, options: str) -> None:
    inbox = Path(f"{name}-inbox")
    inbox.mkdir()
    for night in ("1.jsonl", "2.jsonl"):
        shutil.copy2(f"inputs/{name}/{night}", inbox)
        run(f"score {inbox} --out {name} --incremental --model den {options}")


def write_all() -> None:
    Path("inputs").mkdir()
    demo = Path(shutil.copy(EXAMPLES / "demo.jsonl", "inputs")).read_text("utf-8")
    training = Path(shutil.copy(EXAMPLES / "made_up_training.csv", "."))
    records = list(map(json.loads, demo.splitlines()))
    write_encoder(Path("encoder"), training.read_text() + " ".join(r["body"] for r in records))
    write_nights(Path("inputs/nightly"), records)
    write_nights(Path("inputs/pseudonymised"), [r for r in records if r["subreddit"] == "cycling"])
    Path("inputs/opt-outs.txt").write_text("u/demo_user_07\n")

    spark = traitscope.session(sized_for="inputs/demo.jsonl")
    small = "encoder.name=encoder den.word_width=4 den.width=8 den.min_words=50 train.epochs=2"
    run(f"train {training} --out den --register den --set {' --set '.join(small.split())}")
    run("fit-topics inputs/demo.jsonl --out slda --register slda")
    tables = "--window quarter --categories"
    run(f"score inputs/demo.jsonl --out results --topics slda --model den {tables}")
    score_two_nights("nightly", "--exclude-users inputs/opt-outs.txt")
    score_two_nights("pseudonymised", "--pseudonymise")

    stages = [traitscope.SLDAModel.load("slda"), traitscope.DENModel.load("den")]
    PipelineModel(stages).save(str(WORK / "pipeline"))
    spark.stop()
    for name in ("slda", "den"):
        mlflow.artifacts.download_artifacts(f"models:/{name}/1", dst_path=f"mlflow/{name}")
        # Only an environment that MLflow builds would install the wheel.
        next(Path(f"mlflow/{name}/code").glob("*.whl")).unlink()


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    WORK.mkdir()
    os.chdir(WORK)
    os.environ["TRAITSCOPE_PSEUDONYM_KEY"] = KEY
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{WORK}/mlflow.db"
    try:
        write_all()
        with tarfile.open(HERE / "838d797.tar.xz", "w:xz", preset=9) as archive:
            for name in KEPT:
                archive.add(name, filter=without_owner)
    finally:
        # Or the tests could find at the recorded paths what a user has moved.
        shutil.rmtree(WORK)
