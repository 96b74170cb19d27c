"""Masks as plain arrays, and a place to keep such arrays out of memory."""

import io
import tempfile
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from skstp.io.runs import NO_RUNS, RunLengthMask, to_runs
from skstp.masks import SuperpixelMask, TubeMask
from skstp.superpixels import Superpixels

Arrays = dict[str, np.ndarray]
_IN_MEMORY = 16 * 2**20


def new_archive(file: Any) -> ZipFile:
    """Start a ZIP archive at the quickest compression, which label maps need no more than."""
    return ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1)


def write_arrays(archive: ZipFile, arrays: Arrays, folder: str = "") -> None:
    """Add arrays to an archive as ``.npy`` members."""
    for name, array in arrays.items():
        with archive.open(f"{folder}{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, array, allow_pickle=False)


def _pack_superpixels(superpixels: Superpixels) -> Arrays:
    """Store the maps as runs along their rows, which are much quicker to compress than the pixels."""
    maps = superpixels.maps
    is_first = np.ones(maps.shape, bool)
    np.not_equal(maps[..., 1:], maps[..., :-1], out=is_first[..., 1:])
    firsts = np.flatnonzero(is_first)
    return {
        "labels": maps.ravel()[firsts],
        "lengths": np.diff(firsts, append=maps.size).astype(np.min_scalar_type(maps.shape[2])),
        "maps_shape": np.array(maps.shape),
        "offsets": superpixels.offsets,
        "shape": np.array(superpixels.frame_shape),
    }


def pack_masks(masks: Sequence[TubeMask], frames: range) -> Arrays:
    """Return arrays that hold these frames of the masks: as shared superpixels if they are such, or else as runs."""
    masks = [mask.fetch() if isinstance(mask, ShelvedMask) else mask for mask in masks]
    unions = [mask for mask in masks if isinstance(mask, SuperpixelMask)]
    if len(unions) == len(masks) and len({id(mask.superpixels) for mask in unions}) == 1:
        members = np.stack([mask.members for mask in unions])
        return _pack_superpixels(unions[0].superpixels) | {"members": members}
    runs = [
        to_runs(np.asarray(mask[t], bool)) if t in frames else NO_RUNS for mask in masks for t in range(frames.stop)
    ]
    counts = np.reshape([len(frame) for frame in runs], (len(masks), -1))
    return {"runs": np.concatenate(runs), "counts": counts, "shape": np.array(masks[0][frames.start].shape)}


def unpack_masks(arrays: Arrays) -> list[TubeMask]:
    """Invert `pack_masks`."""
    height, width = arrays["shape"].tolist()
    if "members" in arrays:
        maps = arrays["labels"].repeat(arrays["lengths"]).reshape(arrays["maps_shape"])
        shared = Superpixels(maps, arrays["offsets"], (height, width))
        return [SuperpixelMask(shared, members) for members in arrays["members"]]
    counts = arrays["counts"]
    tubes = np.split(arrays["runs"], counts.sum(axis=1).cumsum()[:-1])
    return [
        RunLengthMask(np.split(runs, lengths.cumsum()[:-1]), (height, width))
        for runs, lengths in zip(tubes, counts, strict=True)
    ]


class Shelf:
    """Compressed sets of arrays, which move to a nameless temporary file once they are large."""

    def __init__(self, blobs: Sequence[bytes] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115, as it lives as long as the shelf
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._ends = [0]
        self._last_used: tuple[int, list[TubeMask]] = (-1, [])
        for blob in blobs:
            self._append(blob)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, ([self._blob(slot) for slot in range(len(self._ends) - 1)],)

    def _append(self, blob: bytes) -> int:
        with self._lock:
            self._ends.append(self._file.seek(self._ends[-1]) + self._file.write(blob))
            return len(self._ends) - 2

    def _blob(self, slot: int) -> bytes:
        with self._lock:
            return self._file.read(self._ends[slot + 1] - self._file.seek(self._ends[slot]))

    def put(self, arrays: Arrays) -> int:
        """Store arrays, and return their slot."""
        with new_archive(buffer := io.BytesIO()) as archive:
            write_arrays(archive, arrays)
        return self._append(buffer.getvalue())

    def get(self, slot: int) -> Arrays:
        """Return the arrays in a slot."""
        with np.load(io.BytesIO(self._blob(slot)), allow_pickle=False) as stored:
            return dict(stored)

    def masks(self, slot: int) -> list[TubeMask]:
        """Return the masks packed in a slot. Only those of the slot last asked for stay in memory."""
        if (used := self._last_used)[0] != slot:
            used = self._last_used = slot, unpack_masks(self.get(slot))
        return used[1]


@dataclass(frozen=True, eq=False, repr=False)
class ShelvedMask:
    """One of the masks packed in a slot of a shelf."""

    shelf: Shelf
    slot: int
    row: int

    def fetch(self) -> TubeMask:
        return self.shelf.masks(self.slot)[self.row]

    def __getitem__(self, frame: int) -> np.ndarray:
        return self.fetch()[frame]
