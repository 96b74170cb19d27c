"""The camera's share of the optical flow."""

from functools import lru_cache

import numpy as np

from skstp.runtime.jit import kernel

_SAMPLES = 600
_ROUNDS = 8


@kernel
def _refit(points: np.ndarray, moves: np.ndarray, trust: np.ndarray, model: np.ndarray, tolerance: float) -> None:
    """Replace ``model`` (2, 3) by a least-squares fit that discounts the samples it now misses by ``tolerance``."""
    system = np.zeros((3, 5))
    for sample in range(len(points)):
        point, miss = points[sample], 0.0
        for axis in range(2):
            miss += (model[axis, 0] * point[0] + model[axis, 1] * point[1] + model[axis, 2] - moves[sample, axis]) ** 2
        weight = trust[sample] / (1 + miss / tolerance**2) ** 2
        for row in range(3):
            for column in range(5):
                system[row, column] += (
                    weight * point[row] * (point[column] if column < 3 else moves[sample, column - 3])
                )
    # Gauss-Jordan, since the same rounds in NumPy take three times as long. The ridge settles frames of one row.
    for pivot in range(3):
        system[pivot, pivot] += 1e-9
        for row in range(3):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(5):
                system[row, column] -= factor * system[pivot, column]
    for row in range(3):
        for axis in range(2):
            model[axis, row] = system[row, 3 + axis] / system[row, row]


@kernel
def _fit(points: np.ndarray, moves: np.ndarray, trust: np.ndarray, model: np.ndarray, tolerance: float) -> None:
    for index in range(_ROUNDS):
        _refit(points, moves, trust, model, max(0.3, tolerance * 0.75**index))


@lru_cache(maxsize=8)
def _samples(height: int, width: int) -> tuple[np.ndarray, ...]:
    """Return a grid of pixels: their flat indices, their x, y, 1, the trust in each, and which are near the rim."""
    step = max(1, int(np.sqrt(height * width / _SAMPLES)))
    ys, xs = np.mgrid[min(step, height) // 2 : height : step, min(step, width) // 2 : width : step].reshape(2, -1)
    rim = np.maximum(abs(2 * xs / width - 1), abs(2 * ys / height - 1))
    return ys * width + xs, np.column_stack([xs, ys, np.ones(len(xs))]), 0.1 + rim**2, rim >= min(0.6, rim.max())


def _median(values: np.ndarray) -> np.ndarray:
    """Do as `numpy.median` along the first axis does, with less overhead."""
    ordered = np.sort(values, axis=0)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def fit_camera(flow: np.ndarray) -> np.ndarray:
    """Return the affine model (2, 3) of the background's flow: at pixel x, y it is ``model @ (x, y, 1)``.

    The fit is robust, and trusts the rim of the frame most, since a large object tends to fill the middle.
    """
    pixels, points, trust, near_rim = _samples(*flow.shape[:2])
    moves = flow.reshape(-1, 2).take(pixels, axis=0).astype(float)
    model = np.zeros((2, 3))
    model[:, 2] = _median(moves[near_rim])
    _fit(points, moves, trust, model, float(2 * _median(np.hypot(*(moves - model[:, 2]).T))))
    return model


def camera_flow(model: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return the flow (height, width, 2) of a model from `fit_camera`."""
    ys, xs = np.ogrid[: shape[0], : shape[1]]
    return (xs[..., None] * model[:, 0] + (ys[..., None] * model[:, 1] + model[:, 2])).astype(np.float32)
