"""Cache keys for settings that may hold a user's function."""

import hashlib
import logging
from collections.abc import Iterable
from types import FunctionType
from typing import Any

import cloudpickle


def _by_value(function: Any) -> Any:
    """Copy a plain function so that it is pickled with its code and the globals it reads, and not by its name."""
    function = getattr(function, "func", function)  # a partial
    if not isinstance(function, FunctionType):
        return None
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def identify(settings: Iterable[Any]) -> str | None:
    """Return a text that changes with the settings, and with the code and state of callables among them.

    It is None if a callable cannot be pickled: nothing then tells two of them apart, so nothing may be cached.
    """
    digest = hashlib.sha256()
    for value in settings:
        if not callable(value):
            digest.update(f"{value};".encode())
            continue
        try:
            digest.update(cloudpickle.dumps((value, _by_value(value))))
        except Exception as error:  # pickling runs the user's code, which may raise anything
            logging.getLogger("skstp").warning("Not caching pixel work: %r cannot be pickled (%s).", value, error)
            return None
    return digest.hexdigest()
