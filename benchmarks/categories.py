"""Each user's category rates beside the liwc and empath packages, all on both cores.

All count Empath's categories. The packages get a part of the comments, and their time is scaled up.
"""

import re
from collections import Counter
from functools import partial

import liwc
import numpy as np
from empath import Empath
from reddit_dump import comments
from timing import WORK, in_turns, on_both_cores

from traitscope.pipeline.scoring import Scoring, posts_of
from traitscope.scorers.categories import Categories
from traitscope.text.liwc import load_dictionary

COMMENTS, PART, BATCH, OF_A_USER = 1_000_000, 100_000, 50_000, 10
DICTIONARY = WORK / "empath.dic"


def write_dictionary() -> None:
    members, of_word = Empath().cats, {}
    for number, words in enumerate(members.values(), 1):
        for word in filter(str.isalpha, set(words)):
            of_word.setdefault(word.lower(), set()).add(number)
    names = [f"{number}\t{name}" for number, name in enumerate(members, 1)]
    terms = ["\t".join([word, *map(str, numbers)]) for word, numbers in of_word.items()]
    WORK.mkdir(parents=True, exist_ok=True)
    DICTIONARY.write_text("\n".join(["%", *names, "%", *terms]), encoding="utf-8")


def users_of(texts: list[str]) -> list[str]:
    return [" ".join(texts[at : at + OF_A_USER]) for at in range(0, len(texts), OF_A_USER)]


def with_liwc(texts: list[str]) -> None:
    parse, _ = liwc.load_token_parser(DICTIONARY)
    for text in users_of(texts):
        Counter(name for token in re.findall(r"\w+", text.lower()) for name in parse(token))


def with_empath(texts: list[str]) -> None:
    lexicon = Empath()
    for text in users_of(texts):
        lexicon.analyze(text.lower(), normalize=True)


def with_traitscope(batches: list) -> None:
    """The steps that `--categories` adds to a task."""
    scoring = Scoring([Categories(load_dictionary(str(DICTIONARY), "utf-8"))])
    states = scoring.merge(scoring.states_of(scoring.score_posts(batch)) for batch in batches)
    scoring.finish(states.to_arrow().to_pandas(), Categories.table)


if __name__ == "__main__":
    write_dictionary()
    texts = list(comments(COMMENTS))
    batches = [
        posts_of(texts[at : at + BATCH], np.arange(at, at + BATCH) // OF_A_USER)
        for at in range(0, COMMENTS, BATCH)
    ]
    with_traitscope([batches[0][:10]])
    peers = {
        "liwc": lambda: on_both_cores(with_liwc, texts[:PART]) * COMMENTS / PART,
        "empath": lambda: on_both_cores(with_empath, texts[: PART // 10]) * COMMENTS / PART * 10,
    }
    in_turns("Category rates", partial(on_both_cores, with_traitscope, batches), peers)
