"""DEN as a Spark ML estimator and model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import pandas as pd
from pyspark import keyword_only
from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.param.shared import HasStepSize
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, NumericType

from traitscope.api.params import FitParams, param
from traitscope.api.posts import (
    PLATFORM,
    as_posts,
    post_keys,
    require_column,
    require_spark,
    texts_of,
    user_table,
)
from traitscope.api.saved import SavedModel
from traitscope.api.workspace import working
from traitscope.den.starter import STARTER_MODEL
from traitscope.errors import TraitscopeError
from traitscope.pipeline.reading import labels_by_user
from traitscope.pipeline.scoring import Scoring
from traitscope.scorers.base import Request
from traitscope.scorers.den.scorer import Den
from traitscope.scorers.topics.shares import GivenShares
from traitscope.settings.loading import Overrides, PathLike
from traitscope.spark.tables import column
from traitscope.tracking.registry import ResolvedModel

log = logging.getLogger(__name__)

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
        from traitscope.pipeline.training.fitting import read_recipe, train_den
        from traitscope.pipeline.training.labelled_users import collect_labels

        with working(self._settings(), require_spark(dataset)) as space:
            names = _label_columns(dataset, space.settings.train.traits)
            recipe = read_recipe(space.settings)
            trained = train_den(
                space, recipe, collect_labels(*self._posts_and_labels(dataset, names))
            )
        return DENModel(trained.scorer.stored)._with_columns_of(self)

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

    _KIND = Den.name

    def __init__(self, saved: ResolvedModel) -> None:
        super().__init__(saved)
        self._scorer = Den.load(saved)

    @classmethod
    def starter(cls) -> Self:
        """The bundled model, which `score` uses when it is given none."""
        return cls.load(STARTER_MODEL)

    @property
    def traits(self) -> list[str]:
        return self._scorer.traits

    @property
    def summary(self) -> pd.DataFrame:
        """The figures for each trait, on the users that were held out when it was trained."""
        return pd.DataFrame.from_dict(self._scorer.description.record["test"], "index")

    def transform(self, dataset: Frame, params: Any = None) -> Frame:
        """From a row for each post to a row for each user. pandas needs no JVM.

        On Spark this is the users table of `score`, with SLDA's shares if the posts have them.
        """
        return super().transform(dataset, params)

    def _transform(self, dataset: Frame) -> Frame:
        den = self._scorer.with_settings(Request(self._settings(), self._saved.folder, log.warning))
        if isinstance(dataset, pd.DataFrame):
            return self._score_here(dataset, den)
        return self._score_on_spark(dataset, den)

    def _score_on_spark(self, dataset: DataFrame, den: Den) -> DataFrame:
        with working(self._settings(), require_spark(dataset)) as space:
            shares = GivenShares.found_in({field.name: field.metadata for field in dataset.schema})
            kept = map(column, shares.columns if shares else [])
            posts = as_posts(dataset, self.getTextCol(), self.getUserCol(), kept)
            scoring = Scoring([*([shares] if shares else []), den.on_executors(space)])
        return user_table(scoring, posts, dataset, self.getUserCol())

    def _score_here(self, posts: pd.DataFrame, den: Den) -> pd.DataFrame:
        from traitscope.encoder.model import best_device

        texts, user = texts_of(posts, self.getTextCol()), self.getUserCol()
        require_column(posts, user, "userCol")
        keys = [posts[user]]
        if "platform" in posts:
            keys.insert(0, posts["platform"].astype(object).fillna(PLATFORM))
        by_user = texts.groupby(keys, sort=False, observed=True).agg(list)
        scores = Scoring([replace(den, device=best_device())]).users_here(list(by_user))
        return scores[["status", *den.user_schema.names]].set_index(by_user.index).reset_index()
