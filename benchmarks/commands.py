"""Every other command from the command line, on a small and on a large input.

An argument chooses one part: small, large or forum.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from pen_labels import DATA, SENTIMENT140
from timing import WORK, command, seconds
from tweets import tweets_file

EXAMPLES = Path(__file__).parents[1] / "examples"
DEMO, FORUM = EXAMPLES / "demo.jsonl", DATA / "mbti" / "users.csv"
TRAINING, HELD_OUT = EXAMPLES / "made_up_training.csv", EXAMPLES / "made_up_held_out.csv"


def job(title: str, *arguments: object, out: str = "out") -> None:
    run = command(*arguments, out=out)
    print(f"{title}: {run.seconds:.0f} s; {run.manifest['seconds']}", flush=True)


def question(title: str, *arguments: str) -> None:
    line = [sys.executable, "-m", "traitscope", *arguments]
    ask = partial(subprocess.run, line, cwd=WORK, check=True, stdout=subprocess.DEVNULL)
    print(f"{title}: {seconds(ask):.1f} s", flush=True)


def small() -> None:
    job("ingest, the demo", "ingest", DEMO)
    job("fit-topics, the demo", "fit-topics", DEMO)
    job("study, the demo", "study", DEMO)
    job("train, made-up users", "train", TRAINING)
    job("evaluate, made-up users", "evaluate", HELD_OUT)
    job("score, the demo", "score", DEMO, "--keep-text", out="demo")
    question("explain, the demo", "explain", "demo", "demo_user_05")
    question("compare, the demo", "compare", "demo", "--a=period=2024-Q1", "--b=period=2024-Q2")
    question("export, the demo", "export", "demo", "demo.csv")


def large() -> None:
    tweets = tweets_file(1_600_000)
    job("ingest, 1.6 million tweets", "ingest", tweets)
    job("fit-topics, 1.6 million tweets", "fit-topics", tweets, out="topics")
    job("score with those topics", "score", tweets, "--only=pen", "--topics=topics", out="tweets")
    question(
        "compare, 1.6 million tweets",
        "compare",
        "tweets",
        "--a=period=2009-04",
        "--b=period=2009-05",
    )
    question("export, their users", "export", "tweets", "tweets.csv")
    job("score, 60,227 tweets", "score", DATA / SENTIMENT140)
    job("study, 60,227 tweets", "study", DATA / SENTIMENT140)


def forum() -> None:
    job("score, the forum", "score", FORUM)
    job("train, the forum", "train", FORUM, out="model")
    job("evaluate, the forum", "evaluate", FORUM, "--model", "model")


if __name__ == "__main__":
    for part in (small, large, forum):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
