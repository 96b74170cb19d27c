"""What makes a command start sooner."""

import atexit
import gc
import sys
from importlib import import_module


def spare_the_collector() -> None:
    """Search for garbage seldom, and not at the end. The libraries' many objects make each search slow."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def import_sklearn_alone() -> None:
    """Import scikit-learn without pandas, which it loads if it is installed. That is a tenth of the time to start."""
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]  # which makes an import of it fail
        try:
            import_module("sklearn")
        finally:
            del sys.modules["pandas"]
