"""The masks of a shot in a ``.tubes`` file. They are stored in parts, each for some tubes over a span of frames."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import Any
from zipfile import ZipFile

import numpy as np

from skstp.io.archives import MAX_BYTES, ArchiveReader, check_frame_shape, require
from skstp.masks import TubeMask
from skstp.masks.archiving import write_arrays
from skstp.masks.cropped import shape_of
from skstp.masks.packing import MaskStore, StoredMask, basis_of, pack_masks, unpack_masks
from skstp.masks.piecewise import Piece, PiecewiseMask, pieces_of
from skstp.masks.store import Arrays
from skstp.tubes import Tubes


def _spans(tubes: Tubes) -> Iterator[tuple[int, int, int, dict[int, TubeMask]]]:
    """Yield the first frame, the stop, the origin and the masks, by tube, of each part.

    Pieces that share superpixels are cut wherever one of them begins or ends, so that no frame's map is stored twice.
    """
    groups: dict[Hashable, list[tuple[int, Piece]]] = defaultdict(list)
    for index, mask in enumerate(tubes.masks or ()):
        for piece in pieces_of(mask, tubes.n_frames):
            basis = basis_of(piece.mask)
            groups[piece.origin, piece[:2] if basis is None else basis].append((index, piece))
    for group in groups.values():
        for first, stop in pairwise(sorted({int(edge) for _, piece in group for edge in piece[:2]})):
            if masks := {index: piece.mask for index, piece in group if piece.first <= first < piece.stop}:
                yield first, stop, int(group[0][1].origin), masks


def write_masks(archive: ZipFile, folder: str, tubes: Tubes, shape: tuple[int, int] | None) -> list[dict[str, Any]]:
    """Pack together the pieces that share their superpixels, and return an index of the parts."""
    parts = []
    for number, (first, stop, origin, masks) in enumerate(sorted(_spans(tubes), key=lambda span: span[:3])):
        arrays = pack_masks(list(masks.values()), range(first - origin, stop - origin))
        if (found := check_frame_shape(*arrays["shape"].tolist())) != shape:
            raise ValueError(
                f"The masks have frames of the shape {found}, but frame_shape is {shape}. Make them agree."
            )
        write_arrays(archive, arrays, f"{folder}masks/{number}/")
        parts.append({"first": first, "stop": stop, "origin": first, "tubes": list(masks), "arrays": list(arrays)})
    return parts


def _read_unions(archive: ArchiveReader, folder: str, n_tubes: int) -> Arrays:
    maps_shape = archive.array(f"{folder}maps_shape", np.int64, 3)
    n_frames, height, width = sides = maps_shape.tolist()
    is_bounded = min(sides) > 0 and 2 * math.prod(sides) <= MAX_BYTES
    require(is_bounded, f"the superpixels in {folder} are empty or past the limit of {MAX_BYTES:,} bytes")
    labels = archive.array(f"{folder}labels", np.uint16, None)
    lengths = archive.array(f"{folder}lengths", np.uint32, len(labels))
    offsets = archive.array(f"{folder}offsets", np.int64, n_frames + 1)
    members = archive.array(f"{folder}members", np.uint8, n_tubes, None)
    ends = lengths.cumsum(dtype=np.int64)
    frame_ends = height * width * np.arange(1, n_frames + 1)
    lasts = np.searchsorted(ends, frame_ends)
    fills = lengths.all() and lasts[-1] == len(ends) - 1 and np.array_equal(ends[lasts], frame_ends)
    require(fills, f"the superpixels in {folder} do not fill their frames")
    counts = np.maximum.reduceat(labels, np.append(0, lasts[:-1] + 1)).astype(np.int64) + 1
    require(np.array_equal(offsets, np.append(0, counts.cumsum())), f"the offsets in {folder} do not match the labels")
    require(8 * members.shape[1] >= offsets[-1], f"the masks in {folder} leave out superpixels")
    lengths = lengths.astype(np.min_scalar_type(max(width, lengths.max())))
    return {"maps_shape": maps_shape, "labels": labels, "lengths": lengths, "offsets": offsets, "members": members}


def _read_runs(archive: ArchiveReader, folder: str, n_tubes: int, n_frames: int, n_pixels: int) -> Arrays:
    runs = archive.array(f"{folder}runs", np.uint32, None)
    counts = archive.array(f"{folder}counts", np.int64, n_tubes, n_frames)
    adds_up = counts.min() >= 0 and counts.max() <= len(runs) == counts.sum()
    require(adds_up, f"the counts in {folder} do not add up to its runs")
    used = counts[counts > 0]
    sizes = np.add.reduceat(runs, used.cumsum() - used, dtype=np.int64)
    require((sizes == n_pixels).all(), f"the runs in {folder} do not fill their frames")
    return {"runs": runs, "counts": counts}


def _read_part(
    archive: ArchiveReader, folder: str, n_tubes: int, n_frames: int, shape: tuple[int, int]
) -> tuple[Arrays, int]:
    """Return arrays that `unpack_masks` can take on trust, and their number of frames, at least ``n_frames``."""
    found = archive.array(f"{folder}shape", np.int64, 2)
    require(tuple(found.tolist()) == shape, f"the masks in {folder} have the shape {found}, but the frames {shape}")
    place = {"shape": found}
    if f"{folder}crop.npy" in archive.sizes:
        place["crop"] = archive.array(f"{folder}crop", np.int64, 4)
        x0, y0, x1, y1 = place["crop"].tolist()
        require(0 <= x0 < x1 <= shape[1] and 0 <= y0 < y1 <= shape[0], f"the crop in {folder} leaves the frames")
        shape = shape_of((x0, y0, x1, y1))
    if f"{folder}members.npy" not in archive.sizes:
        return _read_runs(archive, folder, n_tubes, n_frames, math.prod(shape)) | place, n_frames
    arrays = _read_unions(archive, folder, n_tubes)
    require((n_stored := len(arrays["offsets"]) - 1) >= n_frames, f"the masks in {folder} end before their tubes do")
    return arrays | place, n_stored


def _check_part(part: Any, folder: str, n_tubes: int, n_frames: int) -> tuple[int, int, int, list[int]]:
    """Return the first frame, the stop, the origin and the tubes of an entry of the index."""
    fault = f"the index gives {folder} frames or tubes that the shot does not have"
    require(isinstance(part, dict) and isinstance(part.get("tubes"), list), fault)
    first, stop, origin, tubes = (part.get(key) for key in ("first", "stop", "origin", "tubes"))
    require(all(type(number) is int for number in (first, stop, origin, *tubes)), fault)
    require(origin <= first and 0 <= first < stop <= n_frames, fault)
    require(tubes and tubes == sorted(set(tubes)) and tubes[0] >= 0 and tubes[-1] < n_tubes, fault)
    return first, stop, origin, tubes


def read_masks(archive: ArchiveReader, folder: str, parts: Any, tubes: Tubes, store: MaskStore) -> list[TubeMask]:
    """Check and return the masks of tubes, given the index that `write_masks` returned. Parts wait in ``store``."""
    require(isinstance(parts, list), f"the index of the masks in {folder} is not a list")
    require(tubes.frame_shape or not (len(tubes) and tubes.n_frames), f"the masks in {folder} have no frame shape")
    shape = tubes.frame_shape or (0, 0)
    pieces: list[list[Piece]] = [[] for _ in range(len(tubes))]
    if len(tubes) and tubes.n_frames:
        check_frame_shape(*shape)
    for number, part in enumerate(parts):
        place = f"{folder}masks/{number}/"
        first, stop, origin, indices = _check_part(part, place, len(tubes), tubes.n_frames)
        arrays, n_stored = _read_part(archive, place, len(indices), stop - origin, shape)
        if (len(parts), len(indices), first, stop, n_stored) == (1, len(tubes), 0, tubes.n_frames, tubes.n_frames):
            return unpack_masks(arrays)
        slot = store.put(arrays, compress=False)  # which would take longer than all the rest of reading
        for row, index in enumerate(indices):
            require(not pieces[index] or pieces[index][-1].stop <= first, f"{place} overlaps an earlier part")
            pieces[index].append(Piece(first, stop, origin, StoredMask(store, slot, row)))
    return [PiecewiseMask(tube, shape) for tube in pieces]
