"""The decorators that compile kernels."""

import gc
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from skstp.runtime.kernel_cache import enable_caching

_PACKAGE = Path(__file__).parents[1]
INLINED: Any = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True, "_nrt": False}


def _is_ours(function: Callable[..., Any]) -> bool:
    return str(function.__module__).startswith("skstp.")


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    # With NUMBA_DISABLE_JIT the function comes back as it is. The cache's key does not cover other packages' source.
    if compiled is not function and _is_ours(function):
        enable_caching(compiled, _PACKAGE)
    return cast(F, compiled)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that releases the GIL, and keep the machine code on disk."""
    return _compile(function)


def vector_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel whose sums may be reordered, so that they vectorise. It must meet no NaN."""
    return _compile(function, fastmath={"reassoc", "contract", "arcp", "nsz", "nnan"})


def subkernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function only as a part of the one kernel that calls it. Unlike a `piece`, it may allocate."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def piece(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that kernels inline. It counts no references, so it may not allocate or return arrays."""
    # Kernels pass integers of fixed width where the signatures say int. Numba checks those calls, and mypy cannot.
    # Called from Python it stays a plain function, which saves compiling the code that unpacks its arguments.
    return register_jitable(**INLINED)(function)


class _CompilationListener(event.Listener):
    """Say once why the first run is slow, and pause the garbage collector, which would take a sixth of that time.

    Numba compiles one function at a time, with those that it calls nested inside.
    """

    said = False
    paused_for: Any = None

    def on_start(self, event: Any) -> None:
        if not _is_ours(event.data["dispatcher"].py_func):
            return
        if not self.said:
            self.said = True
            logging.getLogger("skstp").warning("skstp is compiling its kernels. Later runs will start at once.")
        if gc.isenabled():
            gc.disable()
            self.paused_for = event.data

    def on_end(self, event: Any) -> None:
        if event.data is self.paused_for:
            gc.enable()
            self.paused_for = None


event.register("numba:compile", _CompilationListener())
