"""The supervoxels of one level, frame by frame, and which of them touch."""

from typing import NamedTuple

import numpy as np

from skstp.pixels.statistics import Statistics
from skstp.runtime.jit import kernel, piece
from skstp.runtime.structures import pair_slot, pair_table
from skstp.superpixels import Superpixels

NO_BOX = 1 << 20  # a box of NO_BOX, NO_BOX, 0, 0 holds nothing, and any other absorbs it


class Regions(NamedTuple):
    """Supervoxel r is in frames ``first[r]`` onwards, and has one row for each, ``starts[r]:starts[r + 1]``."""

    labels: np.ndarray  # (n_superpixels,): the supervoxel of each
    rows: np.ndarray  # (n_superpixels,): the row of each
    first: np.ndarray
    starts: np.ndarray
    volumes: np.ndarray  # in working pixels
    areas: np.ndarray  # (n_rows,); 0 where an imported supervoxel skips a frame
    boxes: np.ndarray  # int32 (n_rows, 4)


@piece
def grow_box(boxes: np.ndarray, row: int, others: np.ndarray, other: int) -> None:
    """Extend ``boxes[row]`` to hold ``others[other]``."""
    for side in range(2):
        boxes[row, side] = min(boxes[row, side], others[other, side])
        boxes[row, side + 2] = max(boxes[row, side + 2], others[other, side + 2])


def empty_boxes(*shape: int) -> np.ndarray:
    return np.tile(np.array([NO_BOX, NO_BOX, 0, 0], np.int32), (*shape, 1))


@kernel
def _grow_boxes(boxes: np.ndarray, groups: np.ndarray, members: np.ndarray) -> None:
    for member in range(len(groups)):
        grow_box(boxes, np.int64(groups[member]), members, member)


def group_boxes(groups: np.ndarray, boxes: np.ndarray, n_groups: int) -> np.ndarray:
    """Return the box around the ``boxes`` (n, 4) of each group."""
    around = empty_boxes(n_groups)
    _grow_boxes(around, groups.astype(np.int32, copy=False), boxes)
    return around


@kernel
def _add_rows(sums: np.ndarray, groups: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(groups)):
        group = np.uint32(groups[row])
        for column in range(values.shape[1]):
            sums[group, column] += values[row, column]


def group_sums(groups: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """Return the sum of the rows of ``values`` (n, k) in each group, as float32 (n_groups, k)."""
    sums = np.zeros((n_groups, values.shape[1]), np.float32)
    _add_rows(sums, groups.astype(np.int32, copy=False), np.ascontiguousarray(values, np.float32))
    return sums


def describe_regions(labels: np.ndarray, frames: np.ndarray, statistics: Statistics) -> Regions:
    """Reduce superpixels, which lie in ``frames``, to the supervoxels ``labels``."""
    count = int(labels.max()) + 1
    first, last = np.full(count, frames[-1]), np.zeros(count, frames.dtype)
    np.minimum.at(first, labels, frames)
    np.maximum.at(last, labels, frames)
    starts = np.append(0, np.cumsum(last - first + 1))
    rows = ((starts[:-1] - first)[labels] + frames).astype(np.int32)
    areas = np.bincount(rows, statistics.area, starts[-1])
    boxes = group_boxes(rows, statistics.boxes, starts[-1])
    return Regions(labels, rows, first, starts, np.add.reduceat(areas, starts[:-1]), areas, boxes)


@kernel
def _contract(
    labels: np.ndarray, volumes: np.ndarray, pairs: np.ndarray, heads: np.ndarray, slots: np.ndarray
) -> np.ndarray:
    indices = np.empty(len(pairs), np.int32)
    for pair in range(len(pairs)):
        a, b = np.int64(labels[pairs[pair, 0]]), np.int64(labels[pairs[pair, 1]])
        if volumes[a] > volumes[b] or (volumes[a] == volumes[b] and a > b):  # a giant has many partners
            a, b = b, a
        indices[pair] = 0 if a == b else 1 + pair_slot(heads, slots, a, b)
    return indices


def contract(regions: Regions, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn pairs of superpixels into the distinct pairs (m, 2) of supervoxels, the smaller one first.

    Also return for each pair of superpixels 1 + the row of its supervoxels' pair, or 0 if they are the same.
    """
    heads, slots = pair_table(len(regions.first), len(pairs))
    indices = _contract(regions.labels, regions.volumes, pairs, heads, slots)
    return slots[: heads[-1], :2].copy(), indices


@kernel
def _stack_frames(here: np.ndarray, there: np.ndarray, heads: np.ndarray, slots: np.ndarray) -> None:
    for pixel in range(len(here)):
        if pixel == 0 or here[pixel] != here[pixel - 1] or there[pixel] != there[pixel - 1]:
            pair_slot(heads, slots, np.int64(here[pixel]), np.int64(there[pixel]))


def stacked_pairs(superpixels: Superpixels) -> np.ndarray:
    """Return the pairs (m, 2) of superpixels that share a pixel position in consecutive frames."""
    found = [np.empty((0, 2), np.int32)]
    maps, offsets = superpixels.maps.reshape(superpixels.n_frames, -1), superpixels.offsets
    for frame in range(superpixels.n_frames - 1):
        heads, slots = pair_table(offsets[frame + 1] - offsets[frame], maps.shape[1])
        _stack_frames(maps[frame], maps[frame + 1], heads, slots)
        found.append(slots[: heads[-1], :2] + offsets[frame : frame + 2].astype(np.int32))
    return np.concatenate(found)
