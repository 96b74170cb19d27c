"""Slide a linear template over histograms of oriented gradients (Dalal and Triggs, 2005), at every scale."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from skstp.io.video import shrink
from skstp.pixels.boxes import area_of, shared_area
from skstp.runtime.jit import kernel, vector_kernel

_CELL = 4  # pixels of a level
_N_ORIENTATIONS = 6
ROWS, COLUMNS, N_CHANNELS = 14, 8, 8
"""The cells of a window, and the values of a cell: the orientations, and the gradient's strength in two forms."""
_OBJECT = np.array([4.5, 12])  # the width and height in cells of the box in the middle of a window
_MARGIN = np.array([3, 2])  # the columns and rows by which a window may leave the frame
_LEAST_HEIGHT, _STEP = 40, 2**0.25  # of the boxes, in pixels of the frame
_ANGLES = np.arange(_N_ORIENTATIONS) * np.pi / _N_ORIENTATIONS
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
_SAME_PEAK = 0.6  # the IoU from which two windows stand for one object
_LARGEST_WEIGHT = 2**31 // (255 * ROWS * COLUMNS * N_CHANNELS)  # as an integer, so that no score overflows


class Template(NamedTuple):
    """What an object looks like. Its score for a window is the log odds that the window's box holds one."""

    weights: np.ndarray  # float32 (ROWS, COLUMNS, N_CHANNELS)
    bias: float
    aspect_ratio: float  # a box's height over its width

    @property
    def fingerprint(self) -> tuple[bytes, float, float]:
        return self.weights.tobytes(), self.bias, self.aspect_ratio

    def check(self) -> None:
        """Check what the kernels take on trust, since a template may come from a file."""
        is_sound = self.weights.shape == (ROWS, COLUMNS, N_CHANNELS) and self.weights.dtype == np.float32
        if not (is_sound and abs(self.weights).max() + abs(self.bias) < 1e6 and 0.2 <= self.aspect_ratio <= 5):
            raise ValueError("its template is not one that a fit can give")


class Pyramid(NamedTuple):
    """Where the cells of all levels lie in one flat array, for frames of one size."""

    sizes: np.ndarray  # (n_levels, 2): the columns and rows of cells, without the margin
    starts: np.ndarray  # (n_levels + 1,): each level's first cell
    corners: np.ndarray  # (n_windows,): each window's first cell
    strides: np.ndarray  # (n_windows,): the cells in a row of its level
    boxes: np.ndarray  # float32 (n_windows, 4)


@lru_cache(maxsize=4)
def lay_out(shape: tuple[int, int], aspect_ratio: float) -> Pyramid:
    """Return the pyramid of frames (height, width). Levels are stretched to give any box the same cells."""
    heights = _LEAST_HEIGHT * _STEP ** np.arange(np.log(1.1 * shape[0] / _LEAST_HEIGHT) / np.log(_STEP))
    sizes = (shape[::-1] * _OBJECT / np.outer(heights, [1 / aspect_ratio, 1])).round().astype(int)
    sizes = sizes[(sizes + 2 * _MARGIN >= (COLUMNS, ROWS)).all(axis=1)]
    padded = sizes + 2 * _MARGIN
    starts = np.append(0, padded.prod(axis=1).cumsum())
    corners, strides, boxes = [np.empty(0, int)], [np.empty(0, int)], [np.empty((0, 4))]
    for start, size, (columns, rows) in zip(starts, sizes, padded, strict=False):
        y, x = np.mgrid[: rows - ROWS + 1, : columns - COLUMNS + 1].reshape(2, -1)
        centres = np.column_stack([x + COLUMNS / 2, y + ROWS / 2]) - _MARGIN
        boxes.append(np.hstack([centres - _OBJECT / 2, centres + _OBJECT / 2]) * np.tile(shape[::-1] / size, 2))
        corners.append(start + y * columns + x)
        strides.append(np.full(len(x), columns))
    return Pyramid(sizes, starts, np.concatenate(corners), np.concatenate(strides), np.vstack(boxes, dtype=np.float32))


@vector_kernel
def _orientation_sums(grey: np.ndarray) -> np.ndarray:
    """Return the gradient's strength at each orientation, summed in cells: (6, rows, columns)."""
    height, width = grey.shape
    sums = np.empty((_N_ORIENTATIONS, height // _CELL, width // _CELL), np.float32)
    lines, work = np.zeros((_N_ORIENTATIONS, width), np.float32), np.zeros((3, width), np.float32)
    dx, dy, least = work[0], work[1], work[2]
    for y in range(height):
        above, below, left, right = grey[max(y - 1, 0)], grey[min(y + 1, height - 1)], grey[y], grey[y, 2:]
        inner = dx[1:]
        for x in range(width - 2):
            inner[x] = np.float32(right[x]) - np.float32(left[x])
        for x in range(width):
            dy[x] = np.float32(below[x]) - np.float32(above[x])
            # A gradient's projection exceeds this only for the two nearest orientations, which saves an arctangent.
            least[x] = _DIRECTIONS[0, 1] * np.sqrt(dx[x] * dx[x] + dy[x] * dy[x])
        for angle in range(_N_ORIENTATIONS):
            cosine, sine, line = _DIRECTIONS[0, angle], _DIRECTIONS[1, angle], lines[angle]
            for x in range(width):
                line[x] += max(abs(cosine * dx[x] + sine * dy[x]) - least[x], np.float32(0))
            if y % _CELL == _CELL - 1:
                row = sums[angle, y // _CELL]
                for x in range(len(row)):
                    row[x] = line[4 * x] + line[4 * x + 1] + line[4 * x + 2] + line[4 * x + 3]
                line[:] = 0
    return sums


@vector_kernel
def _normalise(sums: np.ndarray, strength: np.ndarray, around: np.ndarray, cells: np.ndarray) -> None:
    """Write the values of a level's cells, in 0..255, and repeat its outermost ones in the margin."""
    _, rows, columns = sums.shape
    values = np.empty((N_CHANNELS, columns), np.float32)
    for row in range(len(cells)):
        y = min(max(row - _MARGIN[1], 0), rows - 1)
        own, near = strength[y], around[y]
        for angle in range(_N_ORIENTATIONS):
            line, found = sums[angle, y], values[angle]
            for x in range(columns):
                found[x] = np.sqrt(line[x] / (near[x] + np.float32(10)))
        for x in range(columns):
            values[6, x], values[7, x] = (
                own[x] / (own[x] + np.float32(50)),
                own[x] / (own[x] + near[x] + np.float32(10)),
            )
        for column in range(cells.shape[1]):
            inner = np.uint32(min(max(column - _MARGIN[0], 0), columns - 1))
            for channel in range(N_CHANNELS):
                cells[row, column, channel] = np.uint8(min(np.float32(200) * values[channel, inner], np.float32(255)))


def working_grey(frame: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return an RGB frame in grey, at the size (height, width) of its superpixels."""
    return cv2.resize(cv2.cvtColor(shrink(frame, max(shape)), cv2.COLOR_RGB2GRAY), shape[::-1])


def gradient_cells(grey: np.ndarray, pyramid: Pyramid) -> np.ndarray:
    """Return the cells of a grey frame's pyramid: uint8 (n_cells, N_CHANNELS)."""
    cells = np.empty((pyramid.starts[-1], N_CHANNELS), np.uint8)
    for level, (columns, rows) in zip(np.split(cells, pyramid.starts[1:-1]), pyramid.sizes.tolist(), strict=False):
        while grey.shape[0] > 1.9 * _CELL * rows:  # halving keeps the bilinear step from aliasing
            grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        sums = _orientation_sums(cv2.resize(grey, (_CELL * columns, _CELL * rows)))
        strength = sums.sum(axis=0)
        _normalise(sums, strength, cv2.blur(strength, (3, 3)), level.reshape(rows + 2 * _MARGIN[1], -1, N_CHANNELS))
    return cells


def window_cells(cells: np.ndarray, pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
    """Return the cells of some windows: (n, ROWS, COLUMNS, N_CHANNELS)."""
    rows = pyramid.corners[windows, None] + pyramid.strides[windows, None] * np.arange(ROWS)
    return cells[rows[..., None] + np.arange(COLUMNS)]


def mirror(windows: np.ndarray) -> np.ndarray:
    """Return what windows (..., ROWS, COLUMNS, N_CHANNELS) are in the mirror image."""
    return windows[..., ::-1, [0, 5, 4, 3, 2, 1, 6, 7]]


@kernel
def _correlate(values: np.ndarray, corners: np.ndarray, strides: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scores, length = np.empty(len(corners), np.float32), COLUMNS * N_CHANNELS
    for window in range(len(corners)):
        total, first, step = np.int32(0), corners[window] * N_CHANNELS, strides[window] * N_CHANNELS
        for k in range(length):  # With the rows as the inner loop, the sum across a vector is taken only once.
            for row in range(ROWS):
                value, weight = np.int32(values[np.uint64(first + row * step + k)]), weights[row * length + k]
                total = np.int32(total + np.int32(value * weight))
        scores[window] = total
    return scores


def window_scores(cells: np.ndarray, pyramid: Pyramid, template: Template, windows: np.ndarray | slice) -> np.ndarray:
    """Return the template's score for some windows. In 16-bit integers that takes under half the time of floats."""
    places, unit = (pyramid.corners[windows], pyramid.strides[windows]), abs(template.weights).max() / _LARGEST_WEIGHT
    weights = np.rint(template.weights.ravel() / max(unit, 1e-30)).astype(np.int16)
    return _correlate(cells.ravel().astype(np.int16), *places, weights) * unit + np.float32(template.bias)


@kernel
def _merge_peaks(boxes: np.ndarray, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Given windows, best first, return the row of each peak and the mean of the boxes around it, by their odds."""
    peaks, sums, n_peaks = np.empty(count, np.int64), np.zeros((count, 5)), 0
    for row in range(len(boxes)):
        is_new = True
        for peak in range(n_peaks):
            shared = shared_area(boxes[row], boxes[peaks[peak]])
            if shared > _SAME_PEAK * (area_of(boxes[row]) + area_of(boxes[peaks[peak]]) - shared):
                is_new, weight = False, np.exp(scores[row] - scores[peaks[peak]])
                sums[peak, 4] += weight
                for side in range(4):
                    sums[peak, side] += weight * boxes[row, side]
        if is_new and n_peaks < count:
            peaks[n_peaks], sums[n_peaks, 4] = row, 1
            for side in range(4):
                sums[n_peaks, side] = boxes[row, side]
            n_peaks += 1
    return peaks[:n_peaks], sums[:n_peaks]


def find_peaks(boxes: np.ndarray, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows of at most ``count`` windows that are better than those around them, best first.

    Also return their boxes, made finer than the grid by those others, and the log odds summed over them.
    """
    rows = np.argpartition(-scores, most)[:most] if (most := 15 * count) < len(scores) else np.arange(len(scores))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    peaks, sums = _merge_peaks(boxes[rows], scores[rows], count)
    return rows[peaks], (sums[:, :4] / sums[:, 4:]).astype(np.float32), scores[rows[peaks]] + np.log(sums[:, 4])
