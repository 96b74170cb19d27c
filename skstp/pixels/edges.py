"""Maps of image edges and of motion boundaries."""

from functools import lru_cache

import numpy as np

from skstp.pixels.slic import LIGHTNESS
from skstp.runtime.jit import vector_kernel

FULL_CONTRAST = 30.0  # in Lab units, as the paper's cap on the distance between colours
FULL_MOTION = 2.0  # in pixels


@vector_kernel
def _gradient_norm(image: np.ndarray, scales: np.ndarray, n_channels: int) -> np.ndarray:
    """Return the norm, capped at 1, of the central differences of ``image`` (height, width × n_channels).

    ``scales`` (width × n_channels,) multiplies them. Flat rows let the first loop vectorise.
    """
    height, length = image.shape
    norm = np.empty((height, length // n_channels), np.float32)
    squares = np.empty(length, np.float32)
    for y in range(height):
        above, below = image[max(y - 1, 0)], image[min(y + 1, height - 1)]
        for i in range(length):
            squares[i] = np.square((below[i] - above[i]) * scales[i])
        left, right, inner = image[y], image[y, 2 * n_channels :], squares[n_channels:]
        for i in range(len(right)):
            inner[i] += np.square((right[i] - left[i]) * scales[i])
        for x in range(norm.shape[1]):
            if n_channels == 3:  # constant strides vectorise
                total = squares[3 * x] + squares[3 * x + 1] + squares[3 * x + 2]
            else:
                total = squares[2 * x] + squares[2 * x + 1]
            norm[y, x] = min(np.sqrt(total), np.float32(1))
    return norm


@lru_cache(maxsize=8)
def _row_scales(scales: tuple[float, ...], width: int) -> np.ndarray:
    return np.tile(np.array(scales, np.float32) / 2, width)


def _edge_map(image: np.ndarray, *scales: float) -> np.ndarray:
    rows = np.ascontiguousarray(image, np.float32).reshape(len(image), -1)
    return _gradient_norm(rows, _row_scales(scales, image.shape[1]), len(scales))


def colour_gradient(lab: np.ndarray) -> np.ndarray:
    """Return the edges of an 8-bit Lab frame in 0..1. Summed across a step of 30 Lab units, they give 1."""
    return _edge_map(lab, LIGHTNESS / FULL_CONTRAST, 1 / FULL_CONTRAST, 1 / FULL_CONTRAST)


def motion_boundaries(flow: np.ndarray) -> np.ndarray:
    """Return the norm of the flow's gradient in 0..1. Summed across a step of 2 pixels of motion, it gives 1."""
    return _edge_map(flow, 1 / FULL_MOTION, 1 / FULL_MOTION)
