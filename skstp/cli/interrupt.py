"""Ctrl-C, which compiled code can delay, swallow, or turn into any other error."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skstp.cli.console import say

EXIT_CODE = 130
GRACE_SECONDS = 2

pressed = threading.Event()


def _quit() -> None:
    if sys.stderr.isatty():
        print("\x1b[?25h", end="", file=sys.__stderr__, flush=True)  # the progress bars hid the cursor
    say("interrupted")
    os._exit(EXIT_CODE)


@contextmanager
def watch() -> Iterator[None]:
    """Note a Ctrl-C, and end the process if the block does not end soon after it.

    Threads that compile can hold it up for long. Files are written atomically, so nothing is lost by not waiting.
    """
    pressed.clear()
    deadline = threading.Timer(GRACE_SECONDS, _quit)

    def interrupt(*_: Any) -> None:
        if not pressed.is_set():
            pressed.set()
            deadline.start()
            raise KeyboardInterrupt

    def on_unraisable(error: Any) -> None:
        if not pressed.is_set():  # a Ctrl-C that lands in a finaliser would print a traceback
            usual_hook(error)

    usual_hook, sys.unraisablehook = sys.unraisablehook, on_unraisable
    usual_handler = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        deadline.cancel()
        if pressed.is_set():
            say("interrupted")
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # on the way out, another one needs no traceback either
        else:
            signal.signal(signal.SIGINT, usual_handler)
            sys.unraisablehook = usual_hook
