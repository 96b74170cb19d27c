"""The camera's share of the optical flow."""

from functools import lru_cache

import numpy as np

from skstp.runtime.jit import subkernel, vector_kernel

_SAMPLES = 600
_ROUNDS = 8


@subkernel
def _refit(samples: np.ndarray, trust: np.ndarray, model: np.ndarray, tolerance: float) -> None:
    """Replace ``model`` (2, 3) by a least-squares fit that discounts the samples it now misses by ``tolerance``.

    ``samples`` has the rows x, y, 1, dx and dy.
    """
    system, weights = np.empty((3, 5)), np.empty(len(trust))
    for n in range(len(trust)):
        across = model[0, 0] * samples[0, n] + model[0, 1] * samples[1, n] + model[0, 2] - samples[3, n]
        down = model[1, 0] * samples[0, n] + model[1, 1] * samples[1, n] + model[1, 2] - samples[4, n]
        weights[n] = trust[n] / np.square(1 + (across * across + down * down) / (tolerance * tolerance))
    for row in range(3):
        for column in range(5):
            total = 0.0
            for n in range(len(trust)):
                total += weights[n] * samples[row, n] * samples[column, n]
            system[row, column] = total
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


@vector_kernel
def _fit(samples: np.ndarray, trust: np.ndarray, model: np.ndarray, tolerance: float) -> None:
    for _ in range(_ROUNDS):
        _refit(samples, trust, model, max(0.3, tolerance))
        tolerance *= 0.75


@lru_cache(maxsize=8)
def _samples(height: int, width: int) -> tuple[np.ndarray, ...]:
    """Return a grid of pixels: their flat indices, their x, y, 1, the trust in each, and which are near the rim."""
    step = max(1, int(np.sqrt(height * width / _SAMPLES)))
    ys, xs = np.mgrid[min(step, height) // 2 : height : step, min(step, width) // 2 : width : step].reshape(2, -1)
    rim = np.maximum(abs(2 * xs / width - 1), abs(2 * ys / height - 1))
    return ys * width + xs, np.array([xs, ys, np.ones(len(xs))]), 0.1 + rim**2, rim >= min(0.6, rim.max())


def _median(values: np.ndarray) -> np.ndarray:
    """Do as `numpy.median` along the last axis does, with less overhead."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., count // 2] + ordered[..., (count - 1) // 2]) / 2


def fit_camera(flow: np.ndarray) -> np.ndarray:
    """Return the affine model (2, 3) of the background's flow: at pixel x, y it is ``model @ (x, y, 1)``.

    The fit is robust, and trusts the rim of the frame most, since a large object tends to fill the middle.
    """
    pixels, points, trust, near_rim = _samples(*flow.shape[:2])
    samples, model = np.empty((5, len(pixels))), np.zeros((2, 3))
    samples[:3], samples[3:] = points, flow.reshape(-1, 2).take(pixels, axis=0).T
    model[:, 2] = _median(samples[3:].compress(near_rim, axis=1))
    tolerance = float(2 * np.sqrt(_median(np.square(samples[3:] - model[:, 2:]).sum(axis=0))))
    _fit(samples, trust, model, tolerance)
    return model


def camera_flow(model: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return the flow (height, width, 2) of a model from `fit_camera`."""
    ys, xs = np.ogrid[: shape[0], : shape[1]]
    return (xs[..., None] * model[:, 0] + (ys[..., None] * model[:, 1] + model[:, 2])).astype(np.float32)
