"""Settings of the commands that analyse results."""

from typing import Literal

from pydantic import PositiveInt

from traitscope.settings.section import Section, setting


class ExplainSettings(Section):
    """How much of a score's explanation is shown."""

    traits: list[str] = setting(
        [], "A score to explain, such as mbti_e; repeat it. Default: all.", flag="--trait"
    )
    top: int = setting(
        3, "The posts, words and categories shown in each direction.", flag="--top", ge=1
    )


class CompareSettings(Section):
    """How two sides are compared."""

    paired: bool = setting(False, "Use only the users who are on both sides.", flag="--paired")
    min_posts: int = setting(
        1, "The English posts that a user needs on a side.", flag="--min-posts", ge=1
    )
    categories: bool = setting(
        False, "Also compare the dictionary category rates.", flag="--categories"
    )
    confidence: float = setting(0.95, "The level of the intervals.", gt=0.5, lt=1)


class ExportSettings(Section):
    """What goes into a CSV file."""

    table: str = setting(
        "users",
        "users, posts, periods, categories or labels; unless set, as the file is named.",
        flag="--table",
    )
    rows: int = setting(
        2**20 - 1, "The most rows in a file; a spreadsheet takes no more.", ge=1, le=2**40
    )


Part = Literal["comparison", "similarity", "classifiers", "cross-check", "reliability"]


class StudySettings(Section):
    """`traitscope study`. The topic model's own settings are those of `slda`."""

    parts: tuple[Part, ...] = setting(
        (),
        "Run this part (repeatable): comparison, similarity, classifiers, cross-check or "
        "reliability. Default: all that the input allows.",
        flag="--part",
    )
    sample_words: int = setting(
        1_000_000, "About how many words of posts the models are compared on.", ge=1, le=50_000_000
    )
    seed_counts: tuple[PositiveInt, ...] = setting(
        (10, 20, 30, 40, 50), "The numbers of seeds for each topic that the comparison sweeps."
    )
    top_words: int = setting(20, "The words of a topic that coherence is taken of.", ge=2, le=100)
    classified_posts: int = setting(
        5_000, "The most posts of the sample that the classifiers see.", ge=1, le=200_000
    )
    folds: int = setting(10, "The classifiers' folds.", ge=2, le=100)
    trees: int = setting(50, "The trees of the random forest, and the rounds of AdaBoost.", ge=1)
    sample_users: int = setting(
        100_000, "The most users in the cross-check and the reliability.", ge=1, le=5_000_000
    )
    min_user_words: int = setting(
        100, "Users with fewer English words are left out of the reliability.", ge=2
    )
