"""The building blocks of the settings schema; each package declares its own section."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

BUNDLED_CONF = Path(__file__).parents[1] / "conf"


class Section(BaseModel):
    """A table of a settings file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def setting(default: Any, description: str, *, flag: str | None = None, **bounds: Any) -> Any:
    """Declare a setting. With `flag`, commands that use its section get that option too."""
    return Field(default, description=description, json_schema_extra={"flag": flag}, **bounds)
