"""The Spark ML Params that both models have, and how Params become settings."""

import json
from typing import Any, ClassVar, Self

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasMaxIter, HasSeed

from traitscope.errors import TraitscopeError
from traitscope.settings.loading import Settings, declared_settings, settings_of


def param(name: str, doc: str, converter: Any) -> Param[Any]:
    return Param(Params._dummy(), name, doc, converter)


def to_json_value(value: Any) -> Any:
    """What saving and loading would make of it: a path or a date becomes text, a set a list."""
    return json.loads(json.dumps(value, default=lambda v: sorted(v) if type(v) is set else str(v)))


class PostParams(Params):
    """Which columns hold the posts, and the settings that have no Param of their own."""

    textCol = param("textCol", "The column of the posts' text.", TypeConverters.toString)
    userCol = param("userCol", "The column that names a post's author.", TypeConverters.toString)
    config = param("config", "A TOML file of settings, or `paper`.", to_json_value)
    settings = param("settings", "Any settings, by dotted key, as for --set.", to_json_value)

    # What `keyword_only` fills.
    _input_kwargs: dict[str, Any]
    # The setting that each of a class's other Params stands for.
    _SETTING_OF: ClassVar[dict[str, str]] = {}

    def __init__(self) -> None:
        super().__init__()
        declared = declared_settings()
        self._setDefault(textCol="text", userCol="user_id", config="", settings={})
        self._setDefault(**{name: declared[key].default for name, key in self._SETTING_OF.items()})

    def setParams(self, **values: Any) -> Self:
        """Set any Params by name. None leaves one as it is."""
        if unknown := [name for name in values if not self.hasParam(name)]:
            known = ", ".join(each.name for each in self.params)
            raise TraitscopeError(f"There is no Param {unknown[0]}. There are: {known}.")
        return self._set(**{name: value for name, value in values.items() if value is not None})

    def getTextCol(self) -> str:
        return self.getOrDefault(self.textCol)

    def setTextCol(self, value: str) -> Self:
        return self._set(textCol=value)

    def getUserCol(self) -> str:
        return self.getOrDefault(self.userCol)

    def setUserCol(self, value: str) -> Self:
        return self._set(userCol=value)

    def _settings(self, **more: Any) -> Settings:
        """`config`, overridden by `settings`, then by the Params that were set."""
        own = {key: self.getOrDefault(n) for n, key in self._SETTING_OF.items() if self.isSet(n)}
        config, settings = self.getOrDefault(self.config), self.getOrDefault(self.settings)
        return settings_of(config, settings, own, more)


class FitParams(PostParams, HasMaxIter, HasSeed):
    """What both estimators take besides."""

    def setMaxIter(self, value: int) -> Self:
        return self._set(maxIter=value)

    def setSeed(self, value: int) -> Self:
        return self._set(seed=value)
