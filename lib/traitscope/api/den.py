"""DEN as a Spark ML estimator and model."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

import pandas as pd
from pyspark import keyword_only
from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.param.shared import HasStepSize
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, NumericType

from traitscope.api.arguments import Overrides, PathLike
from traitscope.api.params import FitParams, param
from traitscope.api.posts import (
    PLATFORM,
    as_posts,
    keyed_like,
    post_keys,
    require_column,
    require_spark,
    texts_of,
)
from traitscope.api.saved import SavedModel
from traitscope.api.shares import Shares
from traitscope.api.workspace import working
from traitscope.den.description import DenDescription
from traitscope.den.domain import MEASURES
from traitscope.den.starter import STARTER_MODEL
from traitscope.errors import TraitscopeError
from traitscope.spark.labels import labels_by_user
from traitscope.spark.samples import user_samples
from traitscope.spark.tables import column
from traitscope.spark.users import user_sums, users_table
from traitscope.tracking.registry import ResolvedModel
from traitscope.workflows.den_stages import den_for_scoring, plan_scores

if TYPE_CHECKING:
    from traitscope.den.model import DenModel
    from traitscope.slda.model import SldaModel

Frame = TypeVar("Frame", DataFrame, pd.DataFrame)

_LABEL_PREFIXES = ("mbti_", "big5_")


class DEN(
    Estimator["DENModel"],
    FitParams,
    HasStepSize,
    DefaultParamsReadable["DEN"],
    DefaultParamsWritable,
):
    """Trains DEN on a DataFrame with a post and its author's labels in each row, as `train` does.

    An iteration is an epoch. `explainParams()` lists the Params.
    """

    labelCols = param(
        "labelCols",
        "The labels to learn: 0 or 1, or scores. Default: the mbti_ and big5_ columns.",
        TypeConverters.toListString,
    )

    _SETTING_OF: ClassVar = {
        "labelCols": "train.traits",
        "maxIter": "train.epochs",
        "seed": "train.seed",
        "stepSize": "train.learning_rate",
    }

    @keyword_only
    def __init__(
        self,
        *,
        labelCols: Sequence[str] | None = None,
        maxIter: int | None = None,
        seed: int | None = None,
        stepSize: float | None = None,
        textCol: str | None = None,
        userCol: str | None = None,
        config: PathLike | None = None,
        settings: Overrides | None = None,
    ) -> None:
        super().__init__()
        self.setParams(**self._input_kwargs)

    def getLabelCols(self) -> list[str]:
        return self.getOrDefault(self.labelCols)

    def setLabelCols(self, value: Sequence[str]) -> Self:
        return self._set(labelCols=value)

    def setStepSize(self, value: float) -> Self:
        return self._set(stepSize=value)

    def _fit(self, dataset: DataFrame) -> "DENModel":
        # Only training needs torch on the driver.
        from traitscope.workflows.labelled_users import collect_labels
        from traitscope.workflows.training_stages import read_recipe, train_den

        with working(self._settings(), require_spark(dataset)) as space:
            names = _label_columns(dataset, space.settings.train.traits)
            posts, labels = self._posts_and_labels(dataset, names)
            train_den(space, read_recipe(space), collect_labels(posts, labels))
        return DENModel(space.published)._with_columns_of(self)

    def _posts_and_labels(self, rows: DataFrame, names: list[str]) -> tuple[DataFrame, DataFrame]:
        claims = [
            F.struct(F.lit(name).alias("name"), column(name).cast("double").alias("value"))
            for name in names
        ]
        text, user = self.getTextCol(), self.getUserCol()
        claimed = rows.select(*post_keys(rows, text, user), F.inline(F.array(*claims)))
        posts = as_posts(rows, text, user)
        return posts, labels_by_user(claimed.where(~F.isnan("value")).dropna(), names, claimed)


def _label_columns(rows: DataFrame, asked: list[str]) -> list[str]:
    names = list(dict.fromkeys(asked)) or [n for n in rows.columns if n.startswith(_LABEL_PREFIXES)]
    if not names:
        raise TraitscopeError("No column's name starts with mbti_ or big5_. Set labelCols.")
    for name in names:
        require_column(rows, name, "labelCols")
        if not isinstance(rows.schema[name].dataType, NumericType | BooleanType):
            raise TraitscopeError(f"The label {name} must be a column of numbers or booleans.")
    return names


class DENModel(SavedModel):
    """A trained model, from `DEN.fit`, `DENModel.load` or `DENModel.starter`."""

    _KIND = "den"

    def __init__(self, saved: ResolvedModel) -> None:
        super().__init__(saved)
        self._description = DenDescription.load(saved.folder)

    @classmethod
    def starter(cls) -> Self:
        """The bundled model, which `score` uses when it is given none."""
        return cls.load(STARTER_MODEL)

    @property
    def traits(self) -> list[str]:
        return self._description.trait_names

    @property
    def summary(self) -> pd.DataFrame:
        """The figures for each trait, on the users that were held out when it was trained."""
        return pd.DataFrame.from_dict(self._description.record["test"], "index")

    def transform(self, dataset: Frame, params: Any = None) -> Frame:
        """From a row for each post to a row for each user. pandas needs no JVM.

        On Spark this is the users table of `score`, with SLDA's shares if the posts have them.
        """
        return super().transform(dataset, params)

    def _transform(self, dataset: Frame) -> Frame:
        is_here = isinstance(dataset, pd.DataFrame)
        with working(self._settings(), None if is_here else require_spark(dataset)) as space:
            den = den_for_scoring(space, self._saved)
            if isinstance(dataset, pd.DataFrame):
                return self._score_here(dataset, den.description)
            shares = Shares.found_in(dataset)
            kept = map(column, shares.share_columns if shares else [])
            posts = as_posts(dataset, self.getTextCol(), self.getUserCol(), kept)
            samples = user_samples(posts, den.description.den.max_posts)
            scored, encoder = plan_scores(space, den, samples, dataset.count())
        traits = encoder.hardware.stage_with_gpus(scored.drop(*MEASURES))
        versions = {**({"slda": shares.version} if shares else {}), "den": self.version}
        topics = cast("SldaModel | None", shares)
        users = users_table(user_sums(posts, topics), topics, traits, versions)
        return keyed_like(users, dataset, self.getUserCol())

    def _score_here(self, posts: pd.DataFrame, description: DenDescription) -> pd.DataFrame:
        texts, user = texts_of(posts, self.getTextCol()), self.getUserCol()
        require_column(posts, user, "userCol")
        keys = [posts[user]]
        if "platform" in posts:
            keys.insert(0, posts["platform"].astype(object).fillna(PLATFORM))
        by_user = texts.groupby(keys, sort=False, observed=True).agg(list)
        model = _in_memory(self._saved.folder, description.model_dump_json())
        return model.score_users(list(by_user)).set_index(by_user.index).reset_index()


@lru_cache(maxsize=1)
def _in_memory(folder: Path, described: str) -> "DenModel":
    from traitscope.den.model import DenModel
    from traitscope.workflows.training_stages import driver_device

    return DenModel.load(folder, driver_device(), DenDescription.model_validate_json(described))
