"""Keep machine code on disk under a key that covers all the source that kernels are made of.

Numba's own key covers only the file that defines a kernel. Helpers, constants and the layout of named tuples are
compiled in from other files, so that after an upgrade it would run their old versions.
"""

import ast
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_IMPORTS_COMPILER = re.compile(rb"\n(?:from|import) [^\n]*\b(?:jit|numba)\b")
_FIRST_DEFINITION = re.compile(rb"\n(?:@|def \w+[(\[]|class \w+[(:\[])")
_PYTHON_ONLY = re.compile(rb"\n(?:def|class) (\w+)(?![^\n]*NamedTuple)")


def _imports(statements: list[ast.stmt]) -> Iterator[tuple[str, str, str]]:
    """Yield the module, the name in it and the local name of each import. The package's own are all absolute."""
    for statement in statements:
        if isinstance(statement, ast.If):
            yield from _imports(statement.body)
        elif isinstance(statement, ast.ImportFrom):
            yield from ((statement.module or "", alias.name, alias.asname or alias.name) for alias in statement.names)
        elif isinstance(statement, ast.Import):
            yield from ((alias.name, "*", alias.asname or alias.name) for alias in statement.names)


def kernel_sources(package: Path) -> dict[str, bytes]:
    """Return the modules that define kernels, and those whose constants or named tuples such modules import."""
    sources = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path.read_bytes()
        for path in package.rglob("[A-Za-z_]*.py")
    }

    @cache
    def imports(module: str) -> list[tuple[str, str, str]]:
        """Parse only what comes before the first definition, since this runs at every start."""
        return list(_imports(ast.parse(_FIRST_DEFINITION.split(sources[module], maxsplit=1)[0]).body))

    @cache
    def definitions(module: str) -> list[bytes]:
        """Return the names of a module's functions, and of its classes other than named tuples."""
        return _PYTHON_ONLY.findall(b"\n" + sources[module])

    def origins(module: str, name: str) -> list[str]:
        """Return the module that may give kernels a value as ``module.name``, through any that pass it on."""
        if f"{module}.{name}" in sources:
            return [f"{module}.{name}"]
        if module not in sources or name.encode() in definitions(module):
            return []
        passed_on = [(other, original) for other, original, local in imports(module) if local == name]
        return origins(*passed_on[0]) if passed_on else [module]

    found = [module for module, source in sources.items() if _IMPORTS_COMPILER.search(b"\n" + source)]
    for module in found:  # The list grows, since a constant may be made of those of further modules.
        for other, name, _ in imports(module):
            found += [origin for origin in origins(other, name) if origin not in found]
    return {module: sources[module] for module in sorted(found)}


@cache
def _key(package: Path) -> str:
    return hashlib.sha256(repr(kernel_sources(package)).encode()).hexdigest()[:12]


@cache
def _remove_stale_files(folder: Path, key: str) -> None:
    """Delete machine code of other sources. Numba gives each folder of source a cache folder of its own."""
    for path in folder.glob("*.nb[ic]"):
        if key not in path.name:
            with suppress(OSError):  # Another process may be ahead of us, or may own the file.
                path.unlink()


def enable_caching(dispatcher: Any, package: Path) -> None:
    """Cache a Numba function of a package, if there is anywhere to write."""
    function, key = dispatcher.py_func, _key(package)
    name = function.__qualname__
    # Numba names its files after the function. That is the one way into its key that needs neither private classes
    # nor a setting for the whole process, which would reach the user's own functions.
    function.__qualname__ = f"{name}.{key}"
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # Neither the installation nor the home folder can be written.
        return
    finally:
        function.__qualname__ = name
    _remove_stale_files(Path(dispatcher.stats.cache_path), key)
