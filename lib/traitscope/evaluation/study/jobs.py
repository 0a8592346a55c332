"""How the study hands out its independent fits."""

from collections.abc import Callable, Sequence
from typing import Any

# Calls every job with the one shared value, wherever it likes, and keeps the results in order.
JobRunner = Callable[[Any, Sequence[Callable[[Any], Any]]], list[Any]]
