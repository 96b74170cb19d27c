"""A reader of ZIP archives of NumPy arrays and JSON, which takes nothing in them on trust."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

MAX_BYTES = 2**34
"""The most that one array may unpack to, which is the superpixels of an hour of video at 400×225."""
MAX_PIXELS = 2**28
"""The most pixels in a frame of masks or labels, which is eight times those of 8K video."""
_MAX_JSON_BYTES = 2**28


class DamageError(ValueError):
    """A stored file is not as skstp writes it. The reader that knows the file's name adds that, and the remedy."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise DamageError(fault)


def check_frame_shape(height: int, width: int) -> tuple[int, int]:
    """Refuse a size of frames that could not be drawn."""
    is_sound = min(height, width) > 0 and height * width <= MAX_PIXELS
    require(is_sound, f"frames with sides of {width}×{height} are empty or past the limit of {MAX_PIXELS:,} pixels")
    return height, width


@contextmanager
def _as_damage(subject: str) -> Iterator[None]:
    try:
        yield
    except DamageError:
        raise
    except Exception as error:  # Damage surfaces as any of a dozen errors of zipfile, zlib, json and NumPy.
        raise DamageError(f"{subject} cannot be unpacked: {error}") from error


class ArchiveReader:
    """Reads members whose size, type and shape are checked before any memory is set aside for them."""

    def __init__(self, file: IO[bytes]) -> None:
        with _as_damage("the archive"):
            self._archive = ZipFile(file)
        self.sizes = {member.filename: member.file_size for member in self._archive.infolist()}
        self._unread = {name for name in self.sizes if name.endswith((".npy", ".json"))}

    @contextmanager
    def _open(self, name: str, limit: int) -> Iterator[IO[bytes]]:
        require(name in self.sizes, f"{name} is missing")
        require(self.sizes[name] <= limit, f"{name} unpacks to more than the limit of {limit:,} bytes")
        self._unread.discard(name)
        with _as_damage(name), self._archive.open(name) as member:
            yield member

    def json(self, name: str) -> dict[str, Any]:
        """Return a member that is a JSON object."""
        with self._open(name, _MAX_JSON_BYTES) as member:
            content = json.load(member)
        require(isinstance(content, dict), f"{name} is not a JSON object")
        return dict(content)

    def array(self, name: str, dtype: type[np.generic], *shape: int | None) -> np.ndarray:
        """Return ``name.npy``, which must fit this type without loss, and have this shape. None is any length."""
        with self._open(name := f"{name}.npy", MAX_BYTES) as member:
            require(np.lib.format.read_magic(member) == (1, 0), f"{name} is in another version of NumPy's format")
            found, _, stored = np.lib.format.read_array_header_1_0(member)
            require(not stored.hasobject, f"{name} holds a pickle, which is never loaded")
            is_same_kind = {stored.kind, np.dtype(dtype).kind} in ({"b"}, {"f"}, {"i"}, {"u"}, {"i", "u"})
            require(is_same_kind and np.can_cast(stored, dtype), f"{name} holds {stored}, not {dtype.__name__}")
            fits = len(found) == len(shape) and all(want in (None, got) for want, got in zip(shape, found, strict=True))
            require(fits, f"{name} has the shape {found}, not {str(shape).replace('None', 'any')}")
            size = member.tell() + math.prod(found) * stored.itemsize
            require(size == self.sizes[name], f"{name} is not as long as its header says")
            member.seek(0)
            # This reads to the member's end, where zipfile verifies its checksum.
            array: np.ndarray = np.lib.format.read_array(member, allow_pickle=False).astype(dtype, copy=False)
        return array

    def check_all_read(self) -> None:
        """Refuse an archive whose index leaves out some of its content, which would be lost without a word."""
        require(not self._unread, f"nothing refers to {min(self._unread, default='')}")
