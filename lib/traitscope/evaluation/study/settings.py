"""The study's settings."""

from typing import Literal

from pydantic import PositiveInt

from traitscope.section import Section, setting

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
