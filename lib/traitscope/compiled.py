"""How inner loops are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, fastmath: bool = False) -> Function:
    """Compile on first call, and keep the result on disk where there is a place for it."""
    kernel = numba.njit(error_model="numpy", nogil=True, fastmath=fastmath)(function)
    # An executor may have nowhere to write.
    with contextlib.suppress(RuntimeError):
        kernel.enable_caching()
    return cast(Function, kernel)


def vectorised(function: Function) -> Function:
    """The same for finite numbers whose sums may be taken in any order, as SIMD needs."""
    return compiled(function, fastmath=True)
