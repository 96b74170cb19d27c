"""Ctrl-C, which compiled code can swallow or turn into any other error."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

pressed = threading.Event()


@contextmanager
def watch() -> Iterator[None]:
    """Note a Ctrl-C, and repeat it if it is lost, as it is when it lands in a finaliser or in a callback of LLVM."""
    pressed.clear()

    def interrupt(*_: Any) -> None:
        pressed.set()
        raise KeyboardInterrupt

    def on_lost(lost: Any) -> None:
        if not pressed.is_set():
            usual_hook(lost)
        elif lost.exc_type is KeyboardInterrupt:
            repeat = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
            repeat.daemon = True
            repeat.start()

    usual_hook, sys.unraisablehook = sys.unraisablehook, on_lost
    usual_handler = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        # After one Ctrl-C the process is on its way out, and a second should end it without a traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL if pressed.is_set() else usual_handler)
        sys.unraisablehook = usual_hook
