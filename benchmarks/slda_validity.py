"""How well the PEN shares agree with people's labels, beside simpler methods.

Every model is fitted by `fit-topics` on a corpus that is no source of the labelled posts.
"""

import argparse
import contextlib
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pen_labels import DATA, SENTIMENT140, areas, tasks
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from traitscope.cli import main
from traitscope.pipeline.scoring import Scoring
from traitscope.scorers.topics.scorer import Topics
from traitscope.slda.design import Designer
from traitscope.slda.model import SldaModel
from traitscope.slda.seeds import read_seeds
from traitscope.slda.word_counts import WORD_TERMS
from traitscope.text.morphology import stem

Scorer = Callable[[list[str]], pd.DataFrame]
CORPORA = {"tweets": SENTIMENT140, "forum": "mbti/users.csv"}
SETTINGS = {"paper": ["--config", "paper"], "default": [], "refine": ["--refine"]}


def seed_counts(texts: list[str]) -> pd.DataFrame:
    stems = [[stem(word) for word in re.findall("[a-z]+", text.lower())] for text in texts]
    seeds = {f"pen_{trait}": set(map(stem, words)) for trait, words in read_seeds().items()}
    return pd.DataFrame(
        {name: [sum(word in own for word in post) for post in stems] for name, own in seeds.items()}
    )


def valence(texts: list[str]) -> pd.DataFrame:
    """VADER's own scorer, with its rules for negation, emphasis and emoji."""
    scores = pd.DataFrame(map(SentimentIntensityAnalyzer().polarity_scores, texts))
    return pd.DataFrame(
        {
            "pen_psychoticism": scores.neg,
            "pen_extraversion": scores.pos,
            "pen_neuroticism": scores.neg,
        }
    )


def without_sampling(model: SldaModel) -> SldaModel:
    """The model with the seeds' and the lexicon's beliefs in place of what it learnt."""
    design = Designer(model.settings).design(pa.Table.from_batches([], WORD_TERMS))
    return replace(model, vocabulary=design.vocabulary, evidence=design.belief)


def fitted(corpus: Path, arguments: list[str], out: Path) -> SldaModel:
    with contextlib.redirect_stdout(io.StringIO()):
        if main(["fit-topics", str(corpus), "--out", str(out), *arguments]):
            raise SystemExit(1)
    return SldaModel.load(next(out.glob("slda-*")))


def scorers(data: Path, settings: list[str]) -> Iterator[tuple[str, Scorer]]:
    yield "seed counting", seed_counts
    yield "VADER", valence
    for name in settings:
        # Refining encodes the whole corpus, which for the forum takes many minutes.
        for title, corpus in list(CORPORA.items())[: 1 if name == "refine" else None]:
            with tempfile.TemporaryDirectory() as folder:
                model = fitted(data / corpus, SETTINGS[name], Path(folder) / "out")
                yield f"{name}, fitted on {title}", Scoring([Topics(model)]).posts_here
        if name == "default":
            yield (
                "the default's priors alone",
                Scoring([Topics(without_sampling(model))]).posts_here,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--design-part", action="store_true", help="Not the held-out part.")
    options = parser.parse_args()
    tests = tasks(options.data, held_out=not options.design_part)
    rows = {name: areas(score, tests) for name, score in scorers(options.data, options.settings)}
    print("posts:", {task.name: len(task.texts) for task in tests})
    print(pd.DataFrame(rows).T.round(3).to_string())
