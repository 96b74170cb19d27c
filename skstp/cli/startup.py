"""What makes a command start and run sooner."""

import atexit
import ctypes
import gc
import sys
from importlib import import_module

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def tune_process() -> None:
    """Make settings that hold for the whole process, which the library may not make for its caller."""
    # Searching the libraries' many objects for garbage slows the start and the end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # glibc would hand each frame's arrays back to the system, and take page faults to get them again.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def import_sklearn_alone() -> None:
    """Import scikit-learn without pandas, which it loads if it is installed. That is a tenth of the time to start."""
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]  # which makes an import of it fail
        try:
            import_module("sklearn")
        finally:
            del sys.modules["pandas"]
