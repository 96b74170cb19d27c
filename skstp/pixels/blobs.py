"""Boxes that may each hold one object of a frame's foreground: its blobs, and the pieces of blobs that touch."""

from typing import NamedTuple

import cv2
import numpy as np

from skstp.pixels.background import FOREGROUND
from skstp.runtime.jit import kernel, piece
from skstp.runtime.structures import index_of_largest

_LEAST_AREA = 3  # pixels of a blob
_LEAST_PIECE = 20  # pixels of a piece that is cut from one
_MOST_BLOBS = 200  # of one mask; the largest are kept
_MOST_CUTS = 16
_STRAY, _FRINGE = 0.003, 0.01  # shares of a box's pixels that may be left outside one of its sides
_SPAN = 6  # a piece runs from one cut to one of the next few


class Blobs(NamedTuple):
    """The connected components of a mask."""

    labels: np.ndarray  # int32 (height, width), which is 0 outside the mask
    ids: np.ndarray  # the labels of those that are kept
    boxes: np.ndarray  # int32 (n, 4)
    areas: np.ndarray


@kernel
def _measure_labels(labels: np.ndarray, boxes: np.ndarray, areas: np.ndarray) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                boxes[label, 0], boxes[label, 1] = min(boxes[label, 0], x), min(boxes[label, 1], y)
                boxes[label, 2], boxes[label, 3] = max(boxes[label, 2], x + 1), y + 1
                areas[label] += 1


def label_boxes(labels: np.ndarray, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the box and the area of each label of an int32 map. Label 0 is passed over, and has no area."""
    boxes, areas = np.tile(np.array([*labels.shape[::-1], 0, 0], np.int32), (n_labels, 1)), np.zeros(n_labels, np.int64)
    _measure_labels(labels, boxes, areas)
    return boxes, areas


def find_blobs(mask: np.ndarray) -> Blobs:
    # OpenCV's own statistics take five times as long, since they measure the background too.
    n_labels, labels = cv2.connectedComponents(mask)
    boxes, areas = label_boxes(labels, n_labels)
    ids = np.argsort(-areas, kind="stable")[: min(_MOST_BLOBS, np.count_nonzero(areas >= _LEAST_AREA))]
    return Blobs(labels, ids, boxes[ids], areas[ids])


@piece
def _area(table: np.ndarray, x0: int, y0: int, x1: int, y1: int) -> int:
    """Return the sum within a box, from a summed-area table."""
    return table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]


@kernel
def _find_cuts(profile: np.ndarray, radius: int, n_cuts: int | np.int64) -> np.ndarray:
    """Return in order the two ends of a blob's projection, and its deepest valleys and steepest shoulders."""
    depth, top = np.zeros(len(profile) + 1), 1
    for value in profile:
        top = max(top, value)
    for i in range(2, len(profile) - 1):
        here, left, right = min(profile[i - 1], profile[i]), 1, 1
        for step in range(radius):
            left, right = max(left, profile[max(i - 1 - step, 0)]), max(right, profile[min(i + step, len(profile) - 1)])
        low, high = min(left, right), max(left, right)
        depth[i] = (low - here + 0.35 * (high - here) * np.square((high - here) / high) - 1e-3 * here) / top
    for _ in range(n_cuts):
        best = index_of_largest(depth)
        if depth[best] < 0.05:
            break
        for i in range(max(0, best - radius // 2), min(len(depth), best + radius // 2 + 1)):
            depth[i] = min(depth[i], 0.0)
        depth[best] = -np.inf  # which marks a cut
    cuts, count = np.empty(len(depth), np.int64), 0
    for i in range(len(depth)):
        cuts[count] = i
        count += i == 0 or i == len(profile) or depth[i] == -np.inf
    return cuts[:count]


@piece
def _tighten(table: np.ndarray, box: np.ndarray, side_share: float) -> None:
    """Move each side of a box inwards, past stray pixels: at left and right, this share of all. An empty box stays."""
    x0, y0, x1, y1 = np.int64(box[0]), np.int64(box[1]), np.int64(box[2]), np.int64(box[3])
    total = _area(table, x0, y0, x1, y1)
    if not total:
        return
    while _area(table, x0, y0, box[0] + 1, y1) <= side_share * total:
        box[0] += 1
    while _area(table, box[2] - 1, y0, x1, y1) <= side_share * total:
        box[2] -= 1
    while _area(table, x0, y0, x1, box[1] + 1) <= _STRAY * total:
        box[1] += 1
    while _area(table, x0, box[3] - 1, x1, y1) <= _STRAY * total:
        box[3] -= 1


@kernel
def _tighten_all(table: np.ndarray, boxes: np.ndarray) -> None:
    for n in range(len(boxes)):
        _tighten(table, boxes[n], _FRINGE)


def tighten_boxes(mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return boxes that lie in a uint8 mask's frame, each drawn in to the bulk of the mask within it."""
    _tighten_all(cv2.integral(mask), tight := boxes.astype(np.int32))
    return tight


@kernel
def _cut_blob(table: np.ndarray) -> np.ndarray:
    """Return the boxes of pieces of a blob, given its summed-area table: strips between cuts, and parts of those."""
    height, width = table.shape[0] - 1, table.shape[1] - 1
    boxes, count = np.empty(((_MOST_CUTS + 1) * _SPAN * 10, 4), np.int32), 0
    columns, rows, squares = np.empty(width, np.int64), np.empty(height, np.int64), 0.0
    for x in range(width):
        columns[x] = _area(table, x, 0, x + 1, height)
        squares += columns[x] * columns[x]
    radius = max(2, int(0.18 * squares / table[height, width]))  # about a sixth of the blob's usual height
    xs = _find_cuts(columns, radius, min(_MOST_CUTS, 3 + 5 * width // height))
    for first in range(len(xs)):
        for last in range(first + 1, min(len(xs), first + _SPAN + 1)):
            x0, x1 = xs[first], xs[last]
            for y in range(height):
                rows[y] = _area(table, x0, y, x1, y + 1)
            ys = _find_cuts(rows, max(2, (x1 - x0) // 2), np.int64(3))  # a bare 3 would compile it a second time
            least = 0.3 * _area(table, x0, 0, x1, height)
            for top in range(len(ys)):
                for bottom in range(top + 1, len(ys)):
                    if _area(table, x0, ys[top], x1, ys[bottom]) >= max(least, _LEAST_PIECE):
                        box = boxes[count]
                        box[0], box[1], box[2], box[3] = x0, ys[top], x1, ys[bottom]
                        _tighten(table, box, _STRAY)
                        count += 7 * min(box[2] - box[0], box[3] - box[1]) > max(box[2] - box[0], box[3] - box[1])
    return boxes[:count]


def cut_blobs(blobs: Blobs) -> list[np.ndarray]:
    """Return, for each blob that is large enough, the boxes of the pieces into which its narrow places cut it."""
    found = []
    for label, (x0, y0, x1, y1), area in zip(blobs.ids.tolist(), blobs.boxes.tolist(), blobs.areas, strict=True):
        if area >= 2 * _LEAST_PIECE:
            table = cv2.integral((blobs.labels[y0:y1, x0:x1] == label).view(np.uint8))
            found.append(_cut_blob(table) + np.array([x0, y0, x0, y0], np.int32))
    return found


@kernel
def _grow_cores(owners: np.ndarray, mask: np.ndarray, boxes: np.ndarray) -> None:
    """Spread the labels ``owners`` over a mask, breadth first, and extend each label's box."""
    height, width = mask.shape
    queue, n_queued, head = np.empty(mask.size, np.int32), 0, 0
    for y in range(height):
        for x in range(width):
            if owners[y, x] >= 0:
                queue[n_queued] = y * width + x
                n_queued += 1
    while head < n_queued:
        y, x = divmod(queue[head], width)
        box, head = boxes[owners[y, x]], head + 1
        box[0], box[1], box[2], box[3] = min(box[0], x), min(box[1], y), max(box[2], x + 1), max(box[3], y + 1)
        for v, u in ((y - 1, x + 0), (y + 1, x + 0), (y + 0, x - 1), (y + 0, x + 1)):
            if 0 <= v < height and 0 <= u < width and mask[v, u] and owners[v, u] < 0:
                owners[v, u], queue[n_queued] = owners[y, x], v * width + u
                n_queued += 1


def grow_cores(cores: Blobs, mask: np.ndarray) -> np.ndarray:
    """Return the box of each core together with the pixels of ``mask`` that are nearer to it than to another."""
    rows = np.full(cores.labels.max() + 1, -1, np.int32)
    rows[cores.ids] = np.arange(len(cores.ids))
    _grow_cores(rows.take(cores.labels), mask, boxes := cores.boxes.copy())
    return boxes


def candidate_boxes(strength: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, dict[str, Blobs]]:
    """Return distinct boxes (n, 4) of a frame's foreground, and by name the blobs that they come from.

    ``levels`` are the median and the upper quartile of the strength of the clip's foreground.
    """
    mask = (strength > FOREGROUND).view(np.uint8)
    clean = cv2.medianBlur(mask, 3)
    solid = cv2.morphologyEx(clean, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    smooth = cv2.blur(strength, (3, 3))
    blobs = {
        "blob": find_blobs(mask),
        "closed_blob": find_blobs(cv2.morphologyEx(clean, cv2.MORPH_CLOSE, np.ones((7, 3), np.uint8))),
        "thick_core": find_blobs(cv2.erode(solid, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))),
        "strong_core": find_blobs((smooth > levels[0]).view(np.uint8)),
        "peak_core": find_blobs((smooth > levels[1]).view(np.uint8)),
    }
    boxes = [blobs[name].boxes for name in ("blob", "closed_blob", "strong_core")] + cut_blobs(blobs["closed_blob"])
    boxes += [grow_cores(blobs[name], solid) for name in ("thick_core", "strong_core", "peak_core")]
    packed = np.unique(np.concatenate(boxes).astype(np.uint16).view(np.uint64))
    return packed.view(np.uint16).reshape(-1, 4).astype(np.int32), blobs
