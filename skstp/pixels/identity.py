"""Cache keys for settings that may hold a user's function."""

import hashlib
import inspect
import logging
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cloudpickle

_lock = threading.Lock()  # cloudpickle's registry is global


def _state_of(function: Any) -> bytes:
    """Return what tells a callable from others: its state, and the code and globals that it uses in its own module.

    An installed package counts by its source file instead. Code in further modules counts only by name.
    """
    module = inspect.getmodule(getattr(function, "func", function))  # through a partial
    source = Path(getattr(module, "__file__", None) or "")
    if "site-packages" in source.parts and source.is_file():
        return cloudpickle.dumps(function) + source.read_bytes()
    with _lock:
        if not source.name or module.__name__ in cloudpickle.list_registry_pickle_by_value():  # type: ignore[union-attr]
            return cloudpickle.dumps(function)
        cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(function)
        finally:
            cloudpickle.unregister_pickle_by_value(module)


def identify(settings: Iterable[Any]) -> str | None:
    """Return a text that changes with the settings, and with the code and state of callables among them.

    It is None if a callable cannot be pickled: nothing then tells two of them apart, so nothing may be cached.
    """
    digest = hashlib.sha256()
    for value in settings:
        try:
            digest.update(_state_of(value) if callable(value) else f"{value};".encode())
        except Exception as error:  # pickling runs the user's code, which may raise anything
            logging.getLogger("skstp").warning("Not caching pixel work: %r cannot be pickled (%s).", value, error)
            return None
    return digest.hexdigest()
