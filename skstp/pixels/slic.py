"""SLIC superpixels (Achanta et al., 2012)."""

import math

import numpy as np

from skstp.pixels.connectivity import connect
from skstp.runtime.jit import piece, subkernel, vector_kernel

LIGHTNESS = 100 / 255  # OpenCV's 8-bit Lab stretches L, but not a and b
_ITERATIONS = 5
_USUAL_CONTRAST = 20.0


@piece
def _to_planes(lab: np.ndarray, planes: np.ndarray) -> None:
    """Write 8-bit Lab, whose rows are flat, to ``planes`` (3, height, width), with L in 0..100."""
    for y in range(planes.shape[1]):
        for x in range(planes.shape[2]):
            planes[0, y, x] = np.float32(LIGHTNESS) * lab[y, 3 * x]
            planes[1, y, x], planes[2, y, x] = lab[y, 3 * x + 1], lab[y, 3 * x + 2]


@piece
def _spread_row(
    centres: np.ndarray, first: int, cells: np.ndarray, step: int, price: np.float32, out: np.ndarray
) -> None:
    """Write to ``out`` (3, 6, width) the three candidates of each column of pixels in the grid's row from ``first``.

    The channels are L, a, b, the price of the distance along x, then y, and the centre's number.
    """
    for side in range(3):
        for x in range(cells.shape[1]):
            centre = np.uint32(first + cells[side, x])
            for channel in range(5):
                out[side, channel, x] = centres[centre, channel]
            out[side, 3, x] = price * np.square(out[side, 3, x] - np.float32(step * x))
            out[side, 5, x] = centre


@subkernel
def _assign(planes: np.ndarray, step: int, centres: np.ndarray, columns: int, weight: float) -> np.ndarray:
    """Return for each pixel the nearest centre among those of the 3×3 grid cells around it.

    ``planes`` is (3, height, width), with pixels that lie ``step`` apart. ``centres`` has L, a, b, x and y for each
    cell of a grid with that many ``columns``, and ``weight`` is the price of a pixel of distance in Lab units.
    The candidates are spread out along x, so that the loop over a row vectorises.
    """
    height, width, rows = planes.shape[1], planes.shape[2], len(centres) // columns
    labels, spread = np.empty((height, width), np.int32), np.empty((3, 3, 6, width), np.float32)
    cells, price, n_spread = np.empty((3, width), np.uint32), np.float32(weight * weight), 0
    for x in range(width):
        for side in range(3):
            cells[side, x] = min(max(x * columns // width + side - 1, 0), columns - 1)
    for y in range(height):
        while n_spread < y * rows // height + 3:  # The three rows of the grid take turns in `spread`.
            first = columns * min(max(n_spread - 1, 0), rows - 1)
            _spread_row(centres, first, cells, step, price, spread[n_spread % 3])
            n_spread += 1
        for x in range(width):
            least, nearest = np.float32(1e30), np.float32(0)
            for row in range(3):
                for side in range(3):
                    dl, da = planes[0, y, x] - spread[row, side, 0, x], planes[1, y, x] - spread[row, side, 1, x]
                    db, dy = planes[2, y, x] - spread[row, side, 2, x], np.float32(step * y) - spread[row, side, 4, x]
                    distance = dl * dl + da * da + db * db + spread[row, side, 3, x] + price * dy * dy
                    candidate = spread[row, side, 5, x]
                    nearest = candidate if distance < least else nearest
                    least = distance if distance < least else least
            labels[y, x] = np.int32(nearest)
    return labels


@piece
def _update(planes: np.ndarray, step: int, centres: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    """Move each of ``centres`` (n, 5) to the mean of its pixels. ``sums`` (n, 6) is zero before and after."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            for channel in range(3):
                sums[label, channel] += planes[channel, y, x]
            sums[label, 3] += np.float32(step * x)
            sums[label, 4] += np.float32(step * y)
            sums[label, 5] += np.float32(1)
    for centre in range(len(centres)):
        for channel in range(6):
            if channel < 5 and sums[centre, 5] > 0:
                centres[centre, channel] = sums[centre, channel] / sums[centre, 5]
            sums[centre, channel] = 0


@piece
def _start_on_grid(planes: np.ndarray, centres: np.ndarray, columns: int) -> float:
    """Put ``centres`` (n, 5) in the middles of a grid's cells, and return the standard deviation of their colours."""
    variance, rows = 0.0, len(centres) // columns
    for row in range(rows):
        for column in range(columns):
            centres[row * columns + column, 3] = (column + 0.5) * planes.shape[2] / columns - 0.5
            centres[row * columns + column, 4] = (row + 0.5) * planes.shape[1] / rows - 0.5
    for channel in range(3):
        total = squares = 0.0
        for n in range(len(centres)):
            value = centres[n, channel] = planes[
                channel, np.uint32(centres[n, 4] + 0.5), np.uint32(centres[n, 3] + 0.5)
            ]
            total, squares = total + value, squares + np.float64(value) * value
        variance += squares / len(centres) - np.square(total / len(centres))
    return float(np.sqrt(abs(variance)))


@vector_kernel
def _cluster(lab: np.ndarray, planes: np.ndarray, rows: int, columns: int, step: int, weight: float) -> np.ndarray:
    """Place the centres by every ``step``-th row and column, and return each pixel's nearest. It fills ``planes``."""
    _to_planes(lab, planes)
    sample = np.empty((3, (planes.shape[1] + step - 1) // step, (planes.shape[2] + step - 1) // step), np.float32)
    for channel in range(3):
        for y in range(sample.shape[1]):
            for x in range(sample.shape[2]):
                sample[channel, y, x] = planes[channel, y * step, np.uint64(x * step)]
    centres, sums = np.empty((rows * columns, 5), np.float32), np.zeros((rows * columns, 6), np.float32)
    # At a fixed compactness, grey or dim frames would fall into a chessboard.
    weight *= min(max(_start_on_grid(planes, centres, columns) / _USUAL_CONTRAST, 0.2), 1.0)
    for n_left in range(_ITERATIONS - 1, -1, -1):
        labels = _assign(sample if n_left else planes, step if n_left else 1, centres, columns, weight)
        if n_left:
            _update(sample, step, centres, labels, sums)
    return labels


def slic_clusters(lab: np.ndarray, n_superpixels: int, compactness: float) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Return each pixel's cluster, which may be in pieces; the Lab planes; and the clusters' number and spacing."""
    height, width = lab.shape[:2]
    spacing = max(2.0, math.sqrt(height * width / n_superpixels))
    rows = max(1, round(height / spacing))
    columns = max(1, min(round(width / spacing), round(n_superpixels / rows)))
    planes, step = np.empty((3, height, width), np.float32), 2 if spacing >= 6 else 1
    labels = _cluster(lab.reshape(height, -1), planes, rows, columns, step, float(compactness / spacing))
    return labels, planes, rows * columns, spacing


def slic(lab: np.ndarray, n_superpixels: int, compactness: float) -> np.ndarray:
    """Return about ``n_superpixels`` connected superpixels of an 8-bit Lab frame, as uint16 labels from 0."""
    labels, planes, n_clusters, spacing = slic_clusters(lab, n_superpixels, compactness)
    return connect(labels, planes, n_clusters, max(2, int(spacing**2 / 3)))
