"""Writes of a folder that leave either the old one or the whole new one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_folder(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty, hidden folder beside ``path``, and move it there if the block succeeds.

    The caller must first make sure that what is at ``path`` may be deleted.
    """
    path = path.resolve()
    if not overwrite and path.exists() and any(path.iterdir()):
        raise FileExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        try:
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)
