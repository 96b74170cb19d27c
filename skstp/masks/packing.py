"""Masks as plain arrays, for files and for keeping them out of memory."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstp.masks.cropped import PlacedMask, shape_of
from skstp.masks.lazy import SuperpixelMask, TubeMask
from skstp.masks.run_maps import RunMaps
from skstp.masks.runs import RunLengthMask, to_runs
from skstp.masks.store import Arrays, ArrayStore
from skstp.superpixels import Superpixels

_SLOTS_IN_MEMORY = 4  # the masks of one frame may lie in several slots, one for each set of superpixels


def _pack_superpixels(superpixels: Superpixels) -> Arrays:
    maps = RunMaps.of(superpixels.maps)
    return {
        "labels": maps.labels,
        "lengths": maps.lengths,
        "maps_shape": np.array(maps.shape),
        "offsets": superpixels.offsets,
        "shape": np.array(superpixels.frame_shape),
    }


def _pack_unions(unions: Sequence[SuperpixelMask], frames: range) -> Arrays:
    whole = unions[0].superpixels
    offsets = whole.offsets[frames.start : frames.stop + 1]
    first, end = offsets[[0, -1]]
    members = np.stack([mask.members[first // 8 : (end + 7) // 8] for mask in unions])
    if len(frames) < whole.n_frames:
        bits = np.unpackbits(members, axis=1, bitorder="little")[:, first % 8 :][:, : end - first]
        members = np.packbits(bits, axis=1, bitorder="little")
    part = Superpixels(whole.maps[frames.start : frames.stop], offsets - first, whole.frame_shape)
    return _pack_superpixels(part) | {"members": members}


def basis_of(mask: TubeMask) -> Hashable:
    """Return a key that masks share if they pack well together."""
    if isinstance(mask, PlacedMask):
        return mask.crop, basis_of(mask.inner)
    if isinstance(mask, StoredMask):
        return id(mask.store), mask.slot
    return id(mask.superpixels) if isinstance(mask, SuperpixelMask) else None


def pack_masks(masks: Sequence[TubeMask], frames: range) -> Arrays:
    """Return arrays that hold these consecutive frames alone: as shared superpixels if possible, or else as runs."""
    masks = [mask.fetch() if isinstance(mask, StoredMask) else mask for mask in masks]
    placed = [mask for mask in masks if isinstance(mask, PlacedMask)]
    if len(placed) == len(masks) and len({mask.crop for mask in placed}) == 1:
        inner = pack_masks([mask.inner for mask in placed], frames)
        return inner | {"crop": np.array(placed[0].crop), "shape": np.array(placed[0].frame_shape)}
    unions = [mask for mask in masks if isinstance(mask, SuperpixelMask)]
    if len(unions) == len(masks) and len({id(mask.superpixels) for mask in unions}) == 1:
        return _pack_unions(unions, frames)
    coded = [mask for mask in masks if isinstance(mask, RunLengthMask)]
    if len(coded) == len(masks):
        return pack_runs([mask.runs[frames.start : frames.stop] for mask in coded], coded[0].frame_shape)
    runs = [[to_runs(np.asarray(mask[t], bool)) for t in frames] for mask in masks]
    return pack_runs(runs, masks[0][frames.start].shape)


def pack_runs(runs: Sequence[Sequence[np.ndarray]], frame_shape: tuple[int, ...]) -> Arrays:
    """Do as `pack_masks` does, given each mask's run lengths in each frame."""
    counts = np.array([[len(frame) for frame in mask] for mask in runs])
    joined = np.concatenate([frame for mask in runs for frame in mask]).astype(np.uint32, copy=False)
    return {"runs": joined, "counts": counts, "shape": np.array(frame_shape)}


def unpack_masks(arrays: Arrays, lazily: bool = False) -> list[TubeMask]:
    """Invert `pack_masks`. With ``lazily``, the maps of superpixels stay `RunMaps`."""
    height, width = arrays["shape"].tolist()
    if "crop" in arrays:
        crop = tuple(arrays["crop"].tolist())
        inner = {name: array for name, array in arrays.items() if name != "crop"} | {"shape": np.array(shape_of(crop))}
        return [PlacedMask(mask, crop, (height, width)) for mask in unpack_masks(inner, lazily)]
    if "members" in arrays:
        maps: Any = RunMaps(arrays["labels"], arrays["lengths"], tuple(arrays["maps_shape"].tolist()))
        shared = Superpixels(maps if lazily else maps.unpack(), arrays["offsets"], (height, width))
        return [SuperpixelMask(shared, members) for members in arrays["members"]]
    counts = arrays["counts"]
    tubes = np.split(arrays["runs"], counts.sum(axis=1).cumsum()[:-1])
    return [
        RunLengthMask(np.split(runs, lengths.cumsum()[:-1]), (height, width))
        for runs, lengths in zip(tubes, counts, strict=True)
    ]


class MaskStore(ArrayStore):
    """A store whose slots may hold what `pack_masks` returns."""

    _last_used: tuple[tuple[int, Sequence[TubeMask]], ...] = ()

    def masks(self, slot: int) -> Sequence[TubeMask]:
        """Return the masks packed in a slot. Only those of the slots that were used last stay in memory."""
        used = dict(self._last_used)
        used[slot] = masks = used.pop(slot, None) or unpack_masks(self.get(slot), lazily=True)
        self._last_used = tuple(used.items())[-_SLOTS_IN_MEMORY:]
        return masks

    def keep(self, masks: Sequence[TubeMask], frames: range) -> list[StoredMask]:
        """Store these frames of some masks, and return handles on them."""
        groups = defaultdict(list)
        for index, mask in enumerate(masks):
            groups[basis_of(mask)].append(index)
        stored: dict[int, StoredMask] = {}
        for indices in groups.values():
            slot = self.put(pack_masks([masks[index] for index in indices], frames))
            stored |= {index: StoredMask(self, slot, row) for row, index in enumerate(indices)}
        return [stored[index] for index in range(len(masks))]


@dataclass(frozen=True, eq=False, repr=False)
class StoredMask:
    """One of the masks packed in a slot of a store."""

    store: MaskStore
    slot: int
    row: int

    def fetch(self) -> TubeMask:
        return self.store.masks(self.slot)[self.row]

    def __getitem__(self, frame: int) -> np.ndarray:
        return self.fetch()[frame]
