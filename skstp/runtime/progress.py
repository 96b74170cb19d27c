"""Progress reports, from the stages to whoever shows them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, int, int | None], None]
_listener: ContextVar[Listener | None] = ContextVar("skstp_progress", default=None)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Within the block, call ``listener(stage, done, total)`` as work advances. It may be called from any thread."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(stage: str, done: int, total: int | None = None) -> None:
    """Say that ``done`` of a stage's ``total`` items are finished. The total is None while unknown."""
    if listener := _listener.get():
        listener(stage, done, total)
