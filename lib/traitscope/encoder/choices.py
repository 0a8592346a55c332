"""The ways to pool and to compute. Unlike the settings, they need no pydantic."""

from typing import Literal

Pooling = Literal["two_layers", "mean", "cls"]
Precision = Literal["auto", "fp32", "bf16", "int8"]
