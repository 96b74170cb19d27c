"""The camera's share of the optical flow."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skstp.runtime.jit import piece, vector_kernel

_SAMPLES = 600
_ROUNDS = 8
_FASTEST, _PRECISION = 4096.0, 0.004  # the range of a median, in pixels or their squares, and how closely it is found


class _Grid(NamedTuple):
    """The pixels at which the flow is sampled."""

    pixels: np.ndarray  # their indices in the flattened frame
    points: np.ndarray  # (3, n): x, y and 1
    trust: np.ndarray
    near_rim: np.ndarray  # 1 or 0


@piece
def _median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the median of the values whose weight is 1, by bisection."""
    median, step = 0.0, _FASTEST
    while step > _PRECISION:
        balance, step = 0.0, step / 2
        for n in range(len(values)):
            balance += weights[n] if values[n] > median else -weights[n]
        median += step if balance > 0 else -step
    return median


@piece
def _least_squares(samples: np.ndarray, weights: np.ndarray, system: np.ndarray, model: np.ndarray) -> None:
    """Fit ``model`` (2, 3) to weighted samples. ``system`` (3, 5) is room for the normal equations."""
    n_rows, n_columns = system.shape  # With constants, the loops would be unrolled, and take long to compile.
    for row in range(n_rows):
        for column in range(n_columns):
            total = 0.0
            for n in range(len(weights)):
                total += weights[n] * samples[row, n] * samples[column, n]
            system[row, column] = total
    # Gauss-Jordan, since the same rounds in NumPy take three times as long. The ridge settles frames of one row.
    for pivot in range(n_rows):
        system[pivot, pivot] += 1e-9
        for row in range(n_rows):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(n_columns):
                system[row, column] -= factor * system[pivot, column]
    for row in range(n_rows):
        model[0, row], model[1, row] = system[row, 3] / system[row, row], system[row, 4] / system[row, row]


@vector_kernel
def _fit(flow: np.ndarray, grid: _Grid, model: np.ndarray) -> None:
    """Start from the median flow near the rim. Each round discounts what the model misses by a shrinking tolerance."""
    pixels, points, trust, near_rim = grid
    work, system, tolerance = np.empty((7, len(pixels))), np.empty((len(points), len(points) + len(model))), 0.0
    samples, misses, weights = work[:5], work[5], work[6]  # The samples are x, y, 1, dx and dy.
    for row in range(len(samples)):
        for n in range(len(pixels)):
            samples[row, n] = points[row, n] if row < 3 else flow[pixels[n], row - 3]
    for axis in range(len(model)):
        model[axis, 2] = _median(samples[3 + axis], near_rim)
    for turn in range(_ROUNDS):
        for n in range(len(pixels)):
            across = model[0, 0] * samples[0, n] + model[0, 1] * samples[1, n] + model[0, 2] - samples[3, n]
            down = model[1, 0] * samples[0, n] + model[1, 1] * samples[1, n] + model[1, 2] - samples[4, n]
            misses[n] = across * across + down * down
        tolerance = 0.75 * tolerance if turn else 2 * np.sqrt(abs(_median(misses, points[2])))
        for n in range(len(pixels)):
            weights[n] = trust[n] / np.square(1 + misses[n] / max(0.09, tolerance * tolerance))
        _least_squares(samples, weights, system, model)


@lru_cache(maxsize=8)
def _grid(height: int, width: int) -> _Grid:
    step = max(1, int(np.sqrt(height * width / _SAMPLES)))
    ys, xs = np.mgrid[min(step, height) // 2 : height : step, min(step, width) // 2 : width : step].reshape(2, -1)
    rim = np.maximum(abs(2 * xs / width - 1), abs(2 * ys / height - 1))
    near_rim = (rim >= min(0.6, rim.max())).astype(float)
    return _Grid(ys * width + xs, np.array([xs, ys, np.ones(len(xs))]), 0.1 + rim**2, near_rim)


def fit_camera(flow: np.ndarray) -> np.ndarray:
    """Return the affine model (2, 3) of the background's flow: at pixel x, y it is ``model @ (x, y, 1)``.

    The fit is robust, and trusts the rim of the frame most, since a large object tends to fill the middle.
    """
    _fit(flow.reshape(-1, 2), _grid(*flow.shape[:2]), model := np.zeros((2, 3)))
    return model


def camera_flow(model: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return the flow (height, width, 2) of a model from `fit_camera`."""
    ys, xs = np.ogrid[: shape[0], : shape[1]]
    return (xs[..., None] * model[:, 0] + (ys[..., None] * model[:, 1] + model[:, 2])).astype(np.float32)
