"""How far bf16 and int8 move a DEN model's scores from fp32, on users that it has not seen.

python benchmarks/den_precision.py LABELLED_INPUT [MODEL_FOLDER]

With ONEDNN_MAX_CPU_ISA=AVX2 and ATEN_CPU_CAPABILITY=avx2, it computes as an older processor does.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from traitscope import read
from traitscope.den.description import DenDescription
from traitscope.den.metrics import Predictions, figures
from traitscope.den.model import DenModel
from traitscope.den.sample import sample_of
from traitscope.den.starter import STARTERS
from traitscope.encoder.choices import Precision
from traitscope.encoder.linear import choose_precision
from traitscope.pipeline.training.marks import user_key, users_with_marks
from traitscope.settings.den import EncoderSettings
from traitscope.settings.run import SparkSettings
from traitscope.spark.session import spark_session
from traitscope.store.schema import USER_KEY


def load(folder: Path, precision: Precision) -> DenModel:
    stored = DenDescription.load(folder)
    description, _ = stored.for_scoring(stored.den, EncoderSettings(precision=precision))
    return DenModel.load(folder, description=description)


def unseen_users(source: str, model: DenModel) -> pd.DataFrame:
    """A row for each user, with their labels and the `text` of their posts."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        spark_session(SparkSettings(), Path(scratch) / "spark.log") as spark,
    ):
        posts = read(spark, source)
        unseen = posts.where(~user_key().isin(users_with_marks(posts, model.marks)))
        rows = unseen.dropna("all", subset=model.traits).toPandas()
    return rows.groupby(USER_KEY).agg({"text": list, **dict.fromkeys(model.traits, "first")})


def main(source: str, folder: str | Path = STARTERS["starter:forum"]) -> None:
    has_bf16 = choose_precision("auto", "cpu") == "bf16"
    precisions = ["fp32", "bf16", "int8"] if has_bf16 else ["fp32", "int8"]
    models = {precision: load(Path(folder), precision) for precision in precisions}
    users, scores = unseen_users(source, models["fp32"]), {}
    samples = [sample_of(own, models["fp32"].description.den.max_posts) for own in users["text"]]
    for precision, model in models.items():
        started = time.process_time()
        table = model.score_samples(samples)
        seconds = time.process_time() - started
        scored, traits = (table["status"] == "ok").to_numpy(), model.description.traits
        scores[precision] = table.loc[scored, model.traits].to_numpy()
        labels = users.loc[scored, model.traits].to_numpy()
        means = figures(traits, labels, Predictions.by_thresholds(traits, scores[precision]))[
            "mean"
        ]
        alone = [
            model.score_samples([samples[n]])[model.traits] for n in np.flatnonzero(scored)[:10]
        ]
        neighbours = np.abs(np.vstack(alone) - scores[precision][:10]).max()
        print(
            f"{precision}: {len(labels)} users in {seconds:.0f} s of processor time, macro-F1 "
            f"{means['macro_f1']:.4f}; scoring a user alone moves a score by {neighbours:.1e}"
        )
        change = np.abs(scores[precision] - scores["fp32"])
        print(f"  change of a probability: mean {change.mean():.5f}, largest {change.max():.5f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
