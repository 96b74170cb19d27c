"""Spread a value per superpixel to those like it: within frames, along the flow, and by appearance."""

import numpy as np

from skstp.proposals.palette import N_CODES
from skstp.proposals.scene import Rows, Scene
from skstp.runtime.jit import kernel


@kernel
def _relax(rows: Rows, data: np.ndarray, values: np.ndarray, keep: float, backwards: bool) -> None:
    """Sweep over ``values`` once, making each a blend of its ``data`` and of the present values in its row."""
    for index in range(len(data)):
        n = len(data) - 1 - index if backwards else index
        pull = np.float32(0)
        for entry in range(rows.starts[n], rows.starts[n + 1]):
            pull += rows.weights[entry] * (values[rows.others[entry]] - data[n])
        values[n] = data[n] + keep * pull


def spread_in_space(scene: Scene, data: np.ndarray, keep: float = 0.9, n_sweeps: int = 4) -> np.ndarray:
    """Average over like neighbours; the nearer ``keep`` is to 1, the further."""
    data = np.ascontiguousarray(data, np.float32)
    values = data.copy()
    for sweep in range(n_sweeps):
        _relax(scene.beside, data, values, keep, sweep % 2 == 1)
    return values


def spread_in_time(scene: Scene, data: np.ndarray, keep: float) -> tuple[np.ndarray, np.ndarray]:
    """Return running averages along the flow, of the past and of the future, over about 1 / (1 - keep) frames."""
    data = np.ascontiguousarray(data, np.float32)
    past, future = data.copy(), data.copy()
    _relax(scene.before, data, past, keep, False)
    _relax(scene.after, data, future, keep, True)
    return past, future


def spread(scene: Scene, data: np.ndarray, keep: float) -> np.ndarray:
    """Average over time, and then over space."""
    past, future = spread_in_time(scene, data, keep)
    return spread_in_space(scene, (past + future) / 2, 0.8, 2)


def spread_by_appearance(scene: Scene, data: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of ``data`` over all superpixels of the same palette entry."""
    totals = np.bincount(scene.codes, weights, N_CODES)
    slack = 1e-4 * totals.sum() + 1e-9
    sums = np.bincount(scene.codes, data * weights, N_CODES)
    return ((sums + sums.sum() * 1e-4) / (totals + slack)).astype(np.float32)[scene.codes]


@kernel
def _sweep_distances(pairs: np.ndarray, costs: np.ndarray, distances: np.ndarray, n_sweeps: int, summed: bool) -> None:
    for sweep in range(n_sweeps):
        for index in range(len(pairs)):
            pair = len(pairs) - 1 - index if sweep % 2 else index
            n, m = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1])
            near, far, cost = distances[n], distances[m], costs[pair]
            distances[n] = min(near, far + cost if summed else max(far, cost))
            distances[m] = min(far, near + cost if summed else max(near, cost))


def distance_to(sources: np.ndarray, pairs: np.ndarray, costs: np.ndarray, *, summed: bool = True) -> np.ndarray:
    """Return about the cheapest path from each superpixel to any of ``sources``, along pairs in raster order.

    A path costs the sum of its steps or, without ``summed``, as much as its dearest step (the minimax distance).
    """
    distances = np.where(sources, np.float32(0), np.float32(1e3))
    _sweep_distances(pairs, costs.astype(np.float32, copy=False), distances, 4, summed)
    return distances
