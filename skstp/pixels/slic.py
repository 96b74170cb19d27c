"""SLIC superpixels (Achanta et al., 2012)."""

import math

import numpy as np

from skstp.pixels.connectivity import connect
from skstp.runtime.jit import kernel, subkernel, vector_kernel

LIGHTNESS = 100 / 255  # OpenCV's 8-bit Lab stretches L, but not a and b
_ITERATIONS = 5
_USUAL_CONTRAST = 20.0


@vector_kernel
def _lab_planes(lab: np.ndarray) -> np.ndarray:
    """Return flat 8-bit Lab pixels as (3, n_pixels), with L in 0..100."""
    planes = np.empty((3, len(lab) // 3), np.float32)
    for i in range(planes.shape[1]):
        planes[0, i], planes[1, i], planes[2, i] = np.float32(LIGHTNESS) * lab[3 * i], lab[3 * i + 1], lab[3 * i + 2]
    return planes


@subkernel
def _assign(planes: np.ndarray, step: int, centres: np.ndarray, weight: float) -> np.ndarray:
    """Return for each pixel the nearest centre among those of the 3×3 grid cells around it.

    ``planes`` is (3, height, width), with pixels that lie ``step`` apart. ``centres`` is (rows, columns, 5) as L, a, b,
    x, y, and ``weight`` the price of a pixel of distance in Lab units. Each candidate is spread out along x, so that
    the loop over a row vectorises.
    """
    _, height, width = planes.shape
    rows, columns = centres.shape[:2]
    labels, spread = np.zeros((height, width), np.int32), np.empty((3, 3, 5, width), np.float32)
    cells = np.empty((3, width), np.uint32)
    for x in range(width):
        for side in range(3):
            cells[side, x] = min(max(x * columns // width + side - 1, 0), columns - 1)
    least = np.empty(width, np.float32)
    price = np.float32(weight * weight)
    ready = 0
    for y in range(height):
        row = y * rows // height
        while ready < min(row + 2, rows):
            for side in range(3):
                centre, cell, own = spread[ready % 3, side], cells[side], centres[ready]
                for x in range(width):
                    for channel in range(5):
                        centre[channel, x] = own[cell[x], channel]
                for x in range(width):
                    centre[3, x] = price * np.square(centre[3, x] - np.float32(step * x))
            ready += 1
        least[:] = np.inf
        lightness, a, b, nearest = planes[0, y], planes[1, y], planes[2, y], labels[y]
        for other in range(max(row - 1, 0), min(row + 2, rows)):
            for side in range(3):
                centre, cell, first = spread[other % 3, side], cells[side], np.int32(other * columns)
                for x in range(width):
                    dl, da, db = lightness[x] - centre[0, x], a[x] - centre[1, x], b[x] - centre[2, x]
                    dy = np.float32(step * y) - centre[4, x]
                    distance = dl * dl + da * da + db * db + centre[3, x] + price * dy * dy
                    candidate, closer = np.int32(first + cell[x]), distance < least[x]
                    nearest[x] = candidate if closer else nearest[x]
                    least[x] = distance if closer else least[x]
    return labels


@subkernel
def _update(planes: np.ndarray, step: int, centres: np.ndarray, labels: np.ndarray) -> None:
    """Move each of ``centres`` (n, 5) to the mean of its pixels."""
    sums = np.zeros((len(centres), 6), np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            for channel in range(3):
                sums[label, channel] += planes[channel, y, x]
            sums[label, 3] += np.float32(step * x)
            sums[label, 4] += np.float32(step * y)
            sums[label, 5] += np.float32(1)
    for centre in range(len(centres)):
        if sums[centre, 5] > 0:
            for channel in range(5):
                centres[centre, channel] = sums[centre, channel] / sums[centre, 5]


@kernel
def _grid_centres(planes: np.ndarray, rows: int, columns: int) -> tuple[np.ndarray, float]:
    """Return the first centres (rows, columns, 5), and the standard deviation of their colours."""
    centres, variance = np.empty((rows, columns, 5), np.float32), 0.0
    for channel in range(3):
        total = squares = 0.0
        for row in range(rows):
            for column in range(columns):
                x, y = (column + 0.5) * planes.shape[2] / columns, (row + 0.5) * planes.shape[1] / rows
                value = centres[row, column, channel] = planes[channel, int(y), int(x)]
                centres[row, column, 3], centres[row, column, 4] = x - 0.5, y - 0.5
                total, squares = total + value, squares + np.float64(value) * value
        variance += squares / (rows * columns) - (total / (rows * columns)) ** 2
    return centres, np.sqrt(max(variance, 0.0))


@vector_kernel
def _cluster(planes: np.ndarray, sample: np.ndarray, step: int, centres: np.ndarray, weight: float) -> np.ndarray:
    """Place the centres by a ``sample`` of every ``step``-th row and column, and return each pixel's nearest."""
    for n_left in range(_ITERATIONS - 1, -1, -1):
        labels = _assign(sample if n_left else planes, step if n_left else 1, centres, weight)
        if n_left:
            _update(sample, step, centres.reshape(-1, 5), labels)
    return labels


def slic_clusters(lab: np.ndarray, n_superpixels: int, compactness: float) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Return each pixel's cluster, which may be in pieces; the Lab planes; and the clusters' number and spacing."""
    height, width = lab.shape[:2]
    spacing = max(2.0, math.sqrt(height * width / n_superpixels))
    rows = max(1, round(height / spacing))
    columns = max(1, min(round(width / spacing), round(n_superpixels / rows)))
    planes = _lab_planes(lab.ravel()).reshape(3, height, width)
    centres, contrast = _grid_centres(planes, rows, columns)
    # At a fixed compactness, grey or dim frames would fall into a chessboard.
    weight = float(compactness * min(max(contrast / _USUAL_CONTRAST, 0.2), 1) / spacing)
    step = 2 if spacing >= 6 else 1
    labels = _cluster(planes, np.ascontiguousarray(planes[:, ::step, ::step]), step, centres, weight)
    return labels, planes, rows * columns, spacing


def slic(lab: np.ndarray, n_superpixels: int, compactness: float) -> np.ndarray:
    """Return about ``n_superpixels`` connected superpixels of an 8-bit Lab frame, as uint16 labels from 0."""
    labels, planes, n_clusters, spacing = slic_clusters(lab, n_superpixels, compactness)
    return connect(labels, planes, n_clusters, max(2, int(spacing**2 / 3)))
