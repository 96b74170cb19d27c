"""Writes that leave either the old file or the whole new one, and never take the place of their own input."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any


def _paths_of(source: Any) -> Iterator[Path]:
    """Yield the path of an input, or the files of a `Video` or of a list of frames. An array and None have none."""
    if isinstance(source, str | os.PathLike):
        yield Path(os.path.expanduser(source))  # noqa: PTH111, as Path.expanduser raises on "~clip.mp4"
    elif isinstance(source, list | tuple):
        yield from chain.from_iterable(map(_paths_of, source))
    elif reader := getattr(source, "source", None):
        yield from [reader.path] if hasattr(reader, "path") else getattr(reader, "paths", ())


def _identities(paths: Iterable[Path]) -> Iterator[tuple[tuple[int, int], Path]]:
    """Yield each path that exists with its device and inode, which see through links and letter case."""
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            yield (status.st_dev, status.st_ino), path


def find_input(path: Path, inputs: Iterable[Any]) -> Path | None:
    """Return the file or folder at or below ``path`` that is one of ``inputs``, which are paths and `Video` handles."""
    if not (targets := dict(_identities([path, *path.rglob("*")]))):
        return None
    read = _identities(file for source in inputs for file in _paths_of(source))
    return next((targets[identity] for identity, _ in read if identity in targets), None)


def check_not_input(path: str | os.PathLike[str], inputs: Iterable[Any]) -> None:
    """Refuse to write to ``path`` if one of ``inputs`` would go."""
    if found := find_input(Path(path).expanduser(), inputs):
        raise FileExistsError(f"{found} is read as input, so it is never replaced. Write somewhere else.")


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, overwrite: bool, inputs: Iterable[Any] = ()) -> Iterator[Path]:
    """Yield a hidden path with the same suffix beside ``path``, and move it there if the block succeeds.

    ``inputs`` are the paths and `Video` handles that the block reads. None of them is replaced.
    """
    path = Path(path).expanduser()

    def check_free() -> None:
        if path.is_dir():
            raise FileExistsError(f"{path} is a folder. Give the name of a file.")
        check_not_input(path, inputs)
        if not overwrite and os.path.lexists(path):
            raise FileExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")

    check_free()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        check_free()  # the block may have taken hours
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
