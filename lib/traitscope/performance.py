"""What makes Python itself quicker: prefetching, compiled loops and fewer garbage collections."""

import atexit
import contextlib
import gc
import sys
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])

# Decompression, or feeding a GPU, needs the interpreter for an instant, often. By default it waits
# 5 ms each time.
_SWITCH_SECONDS = 0.00005


def prefetched(read: Callable[[], Item], ahead: int = 8) -> Generator[Item, None, None]:
    """The items up to the first empty one, each prepared in a thread while the last is in use."""
    usual = sys.getswitchinterval()
    reader = ThreadPoolExecutor(1)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        coming = deque(reader.submit(read) for _ in range(ahead))
        while item := coming.popleft().result():
            coming.append(reader.submit(read))
            yield item
    finally:
        reader.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual)


def compiled(function: Function, fastmath: bool = False) -> Function:
    """Compile on first call, and keep the result on disk where there is a place for it."""
    import numba

    kernel = numba.njit(error_model="numpy", nogil=True, fastmath=fastmath)(function)
    # An executor may have nowhere to write.
    with contextlib.suppress(RuntimeError):
        kernel.enable_caching()
    return cast(Function, kernel)


def vectorised(function: Function) -> Function:
    """The same for finite numbers whose sums may be taken in any order, as SIMD needs."""
    return compiled(function, fastmath=True)


def inlined(function: Function) -> Function:
    """For a step of a compiled function. A real call would take SIMD vectors apart."""
    import numba

    return cast(Function, numba.njit(inline="always")(function))


def collect_garbage_seldom() -> None:
    """For traitscope's own processes. The default slows large imports and tables of words."""
    gc.set_threshold(100_000, 20, 100)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    """Or the interpreter walks every module once more as it ends."""
    # torch's optimisers load Triton, which prints a page about leaks unless it is collected.
    if "triton" not in sys.modules:
        gc.freeze()
