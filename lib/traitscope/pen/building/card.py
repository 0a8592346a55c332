"""The instrument's card: what it is, and how well it did on posts that it never learnt from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from traitscope.limits_of_use import LIMITS_OF_USE
from traitscope.pen.building import measuring
from traitscope.pen.building.agreement import Score, Task, held_out_tasks, unseen_tasks
from traitscope.pen.building.corpora import Corpora
from traitscope.pen.instrument import TRAITS, Instrument

CARD = "README.md"


def write_card(
    folder: Path,
    corpora: Corpora,
    left_out: Collection[str],
    sentences: pd.DataFrame | None,
    device: str,
) -> None:
    """`sentences` have a `text`, and the `label` that it should get."""
    default, refined = (Instrument.load(folder, refined=each) for each in (False, True))
    score = measuring.scoring(default, device)
    scores = {default.name: score, refined.name: measuring.scoring(refined, device)}
    beside = scores | {"VADER": valence}
    checks = pd.DataFrame(
        {name: measuring.fairness(each, corpora) for name, each in scores.items()}
    )
    if sentences is not None:
        checks.loc[f"Right labels for {len(sentences)} plain, model-labelled sentences"] = [
            (each(list(sentences["text"]))["label"] == sentences["label"]).mean()
            for each in scores.values()
        ]
    held_out = areas(held_out_tasks(corpora), beside)
    held_out.loc["Mean"] = held_out.mean()
    text = (
        Path(__file__)
        .with_suffix(".md")
        .read_text("utf-8")
        .format(
            default=default,
            refined=refined,
            limits=LIMITS_OF_USE,
            left_out=f" It was built without {', '.join(left_out)}." if left_out else "",
            held_out=_table(held_out),
            unseen=_table(areas(unseen_tasks(corpora, left_out), beside)),
            checks=_table(checks),
            lengths=_table(pd.Series(measuring.length_effects(score, corpora)).to_frame("Shift")),
            reliability=_table(measuring.reliability(score, corpora), 2),
            questionnaires=_table(measuring.questionnaires(score, corpora), 2),
        )
    )
    (folder / CARD).write_text(text, encoding="utf-8")


def areas(tasks: Iterable[Task], scores: Mapping[str, Score]) -> pd.DataFrame:
    """Tasks x scores."""
    rows = {
        f"{task.name} ({len(task.texts):,})": {name: task.area(s) for name, s in scores.items()}
        for task in tasks
    }
    return pd.DataFrame(rows).T


def valence(texts: Sequence[str]) -> pd.DataFrame:
    """VADER's own scorer, with its rules for negation, emphasis and emoji."""
    scores = pd.DataFrame(map(SentimentIntensityAnalyzer().polarity_scores, texts))
    return scores[["neg", "pos", "neg"]].set_axis(TRAITS, axis=1)


def _table(figures: pd.DataFrame, decimals: int = 3) -> str:
    rows = [["", *figures], ["---"] * (figures.shape[1] + 1)]
    rows += [[name, *(f"{v:.{decimals}f}" for v in row)] for name, row in figures.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
