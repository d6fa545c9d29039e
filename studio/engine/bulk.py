"""Building very many objects at once."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

MANY = 256


def in_bulk(count: int = MANY) -> AbstractContextManager[None]:
    """Hold Python's cycle collector back meanwhile.

    It would walk the whole heap again and again to find nothing, which can double the time of a large map.
    """
    return _uncollected() if count >= MANY and gc.isenabled() else nullcontext()


@contextmanager
def _uncollected() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
