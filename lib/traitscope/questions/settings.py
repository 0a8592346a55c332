"""The settings of `score`'s further tables, and of the commands that read its results."""

from typing import Literal

from traitscope.section import Section, setting

Window = Literal["week", "month", "quarter", "year"]


class ScoreSettings(Section):
    """The tables that `score` writes besides the posts and the users."""

    window: Literal["", Window] = setting(
        "", "Also score each user in each week, month, quarter or year.", flag="--window"
    )
    categories: bool = setting(
        False, "Also write each user's dictionary category rates.", flag="--categories"
    )
    dictionary: str = setting(
        "", "Write those rates by this LIWC .dic or .dicx.", flag="--dictionary"
    )

    @property
    def has_categories(self) -> bool:
        return self.categories or bool(self.dictionary)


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
