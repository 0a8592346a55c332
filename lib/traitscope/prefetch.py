"""Prepares the next items in a thread, while the last one is worked on."""

import sys
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")

# Decompression, or feeding a GPU, needs the interpreter for an instant, often. By default it waits
# 5 ms each time.
_SWITCH_SECONDS = 0.00005


def prefetched(read: Callable[[], Item], ahead: int = 8) -> Generator[Item, None, None]:
    """The items up to the first empty one."""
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
