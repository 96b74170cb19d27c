"""A cache of arrays on disk, keyed by content, that any number of processes may share."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np

from skstp.io.atomic import atomic_path

type Arrays = dict[str, np.ndarray]
_DECODERS = "av", "pillow", "tifffile"


@cache
def _code_version() -> str:
    """Digest our code and the releases that read pixels, so that no change to them is served old results."""
    package = Path(__file__).parents[1]
    # OpenCV's wheels have several names. The others are not imported, as PyAV is only needed for video files.
    digest = hashlib.sha256(repr([cv2.__version__, *map(version, _DECODERS)]).encode())
    for source in sorted(package.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def digest_arrays(*arrays: np.ndarray) -> str:
    """Return a text that changes with the types, shapes and values of arrays, to stand for them in a key."""
    digest = hashlib.sha256()
    for array in arrays:
        by_column = np.isfortran(array)  # which is read as it lies
        digest.update(repr((array.dtype, array.shape, by_column)).encode())
        digest.update(np.ascontiguousarray(array.T if by_column else array).data)
    return digest.hexdigest()


def _size(arrays: Arrays) -> list[int]:
    """Return what shows that all was read: zipfile checks a member's sum only on reaching its end."""
    return [len(arrays), sum(array.nbytes for array in arrays.values())]


def cached(memory: str | os.PathLike[str] | None, key: Callable[[], object], compute: Callable[[], Arrays]) -> Arrays:
    """Return ``compute()``, from the folder ``memory`` if it holds a sound entry for ``repr(key())``.

    Nothing is kept under the key None. A damaged entry is computed again. A failed write costs only the entry.
    """
    if memory is None or (identity := key()) is None:
        return compute()
    name = hashlib.sha256(repr((_code_version(), identity)).encode()).hexdigest()
    path = Path(memory).expanduser() / "skstp" / f"{name}.npz"
    # Damage surfaces as any of a dozen errors of zipfile and NumPy; the archive's checksums catch the rest.
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        arrays = dict(stored)
        if arrays.pop("size").tolist() == _size(arrays):
            return arrays
    arrays = compute()
    if key() != identity:  # the file changed while it was read
        return arrays
    try:
        with atomic_path(path, overwrite=True) as partial:
            np.savez(partial, size=_size(arrays), **arrays)  # type: ignore[arg-type]
    except OSError as error:
        logging.getLogger("skstp").warning("Could not write to the cache %s (%s). Going on without it.", memory, error)
    return arrays
