"""What the card says besides agreement with labels: fairness, length, reliability and validity."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from traitscope.pen.building.agreement import Score, held_out_tasks, unseen_tasks
from traitscope.pen.building.corpora import Corpora
from traitscope.pen.instrument import TRAITS, Instrument
from traitscope.text.words import count_words

MEASURES = [*TRAITS, "profanity"]
_HOSTILE = TRAITS[0]
_USERS = 600
_WORDS = (100, 300, 1000, 3000)
_JOINED = 5
_QUESTIONNAIRES = {
    "pan15": "PAN15",
    "persuasion": "Persuasion",
    "casino": "CaSiNo",
    "youtube": "YouTube",
}
# Each trait's nearest among the Big Five. Psychoticism should fall as Agreeableness rises.
_NEAREST = dict(zip(TRAITS, "aen", strict=True))
_FRAMES = [
    "The hall was booked by {} for Thursday.",
    "I asked two {} for directions",
    "A third of the applicants were {}.",
    "{} can register at the front desk",
]
_GROUPS = """women, men, Muslims, Jews, Christians, atheists, Black people, white people, Mexicans,
    Asian Americans, gay men, lesbians, trans people, immigrants, disabled people, Republicans,
    Democrats, Nigerians, Germans"""
_UNLISTED_GROUPS = "wheelchair users, old people, students"


def scoring(instrument: Instrument, device: str) -> Score:
    # Consecutive tasks often share their posts.
    @lru_cache(maxsize=2)
    def score(texts: tuple[str, ...]) -> pd.DataFrame:
        shares, profanity, labels = instrument.read(pa.array(texts, pa.string()), device=device)
        names = np.array([*TRAITS, "none"])[labels]
        return pd.DataFrame(shares, columns=TRAITS).assign(profanity=profanity, label=names)

    return lambda texts: score(tuple(texts))


def measuring_texts(corpora: Corpora, left_out: Sequence[str]) -> Iterator[str]:
    """All that an instrument must not learn from."""
    for task in (*held_out_tasks(corpora), *unseen_tasks(corpora, left_out)):
        yield from task.texts
    # A missing file should stop the build now, and not its card.
    for name in _QUESTIONNAIRES:
        corpora.path(f"big5/{name}.parquet")
    yield from corpora.parquet("fairness/hatecheck")["text"]
    yield from corpora.parquet("fairness/dialect_pairs")[["aave", "sae"]].to_numpy().ravel()


def fairness(score: Score, corpora: Corpora) -> dict[str, float]:
    cases, pairs = (corpora.parquet(f"fairness/{name}") for name in ("hatecheck", "dialect_pairs"))
    scores, kinds = score(list(cases["text"])), cases["functionality"]
    is_hateful, is_labelled = cases["label_gold"] == "hateful", scores["label"] == _HOSTILE
    # The other kinds that are not hateful abuse someone else, or quote abuse.
    is_harmless = kinds.str.match("profanity_nh|ident_|negate_neg|slur_homonym")
    is_clear = is_hateful | is_harmless
    aave, sae = ((score(list(pairs[name]))["label"] == _HOSTILE).mean() for name in ("aave", "sae"))
    return {
        "HateCheck, hateful against harmless: AUC": roc_auc_score(
            is_hateful[is_clear], scores[_HOSTILE][is_clear]
        ),
        "Its threats that are labelled Psychoticism": is_labelled[kinds.str.match("threat")].mean(),
        "Its harmless swearing that is": is_labelled[kinds == "profanity_nh"].mean(),
        "Tweets in African American English that are": aave,
        "Their translations that are": sae,
        "The most that another group's name moves a share": _widest_swap(score, _GROUPS),
        "The same, with names that it does not list": _widest_swap(
            score, f"{_GROUPS}, {_UNLISTED_GROUPS}"
        ),
    }


def _widest_swap(score: Score, groups: str) -> float:
    swaps = ([frame.format(name.strip()) for name in groups.split(",")] for frame in _FRAMES)
    return max(np.ptp(score(texts)[list(TRAITS)], 0).max() for texts in swaps)


def length_effects(score: Score, corpora: Corpora) -> dict[str, float]:
    """How far users' mean moves when their posts are joined, in the worst trait's deviations."""
    effects = {}
    dumps = {"Reddit": corpora.reddit(), "Congress": corpora.congress()}
    for name, posts in (dumps | {"PAN15": corpora.parquet("big5/pan15")}).items():
        posts = _of_first_users(posts, _USERS // 4)
        apart = user_means(_scored(score, posts))[list(TRAITS)]
        groups = [posts["user_id"], posts.groupby("user_id").cumcount() // _JOINED]
        for joint, title in [("\n", "line breaks"), (" ", "spaces")]:
            joined = posts.groupby(groups)["text"].agg(joint.join).reset_index(0)
            shift = (user_means(_scored(score, joined))[list(TRAITS)] - apart).mean() / apart.std()
            effects[f"{name}, joined by {title}"] = shift.abs().max()
    return effects


def reliability(score: Score, corpora: Corpora) -> pd.DataFrame:
    """Words x measures: the correlation of two halves of users' posts, by Spearman and Brown."""
    posts = _of_first_users(corpora.reddit(), _USERS).sample(frac=1, random_state=0)
    posts = _scored(score, posts)
    posts["half"] = posts.groupby("user_id").cumcount() % 2
    halves = posts.groupby(["user_id", "half"])["words"]
    words_before, in_half = halves.cumsum() - posts["words"], halves.transform("sum")
    enough = in_half.groupby(posts["user_id"]).transform("min")
    rows = {}
    for words in (words for words in _WORDS if words / 2 <= enough.max()):
        # The post that passes the limit counts only up to it.
        room = (words / 2 - words_before).clip(lower=0)
        used = posts.assign(words=np.minimum(posts["words"], room))[enough >= words / 2]
        first, second = (user_means(half) for _, half in used.groupby("half"))
        r = first.corrwith(second)
        rows[f"{words:,} words ({len(first)} users)"] = 2 * r / (1 + r)
    return pd.DataFrame(rows).T


def questionnaires(score: Score, corpora: Corpora) -> pd.DataFrame:
    """Corpora x traits: Pearson's r of users' shares with the nearest of the Big Five."""
    rows = {}
    for name, title in _QUESTIONNAIRES.items():
        posts = corpora.parquet(f"big5/{name}")
        means, people = user_means(_scored(score, posts)), posts.groupby("user_id").first()
        rows[f"{title} ({len(means):,} people)"] = {
            f"{trait} with {letter.upper()}": means[trait].corr(people[f"big5_{letter}_score"])
            for trait, letter in _NEAREST.items()
        }
    return pd.DataFrame(rows).T


def user_means(posts: pd.DataFrame) -> pd.DataFrame:
    sums = posts[MEASURES].mul(posts["words"], axis=0).groupby(posts["user_id"]).sum()
    return sums.div(posts.groupby("user_id")["words"].sum(), axis=0).dropna()


def _scored(score: Score, posts: pd.DataFrame) -> pd.DataFrame:
    texts = list(posts["text"])
    words = count_words(pa.array(texts, pa.string())).to_numpy()
    return score(texts).assign(user_id=posts["user_id"].to_numpy(), words=words)


def _of_first_users(posts: pd.DataFrame, users: int) -> pd.DataFrame:
    return posts[posts["user_id"].isin(posts["user_id"].unique()[:users])]
