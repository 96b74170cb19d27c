"""Spread a value per superpixel to those like it: within frames, along the flow, and by appearance."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from skstp.proposals.palette import N_CODES
from skstp.proposals.scene import Rows, Scene
from skstp.runtime.jit import kernel
from skstp.runtime.threads import thread_map

_LANES = 3  # values that are spread at once, which shares the walk over the links among them


@kernel
def _relax(rows: Rows, data: np.ndarray, values: np.ndarray, keep: np.ndarray, backwards: bool) -> None:
    """Sweep over ``values`` (n, 3) once, making each a blend of its ``data`` and of the present values in its row."""
    for index in range(len(data)):
        n = np.uint32(len(data) - 1 - index if backwards else index)
        total = first = second = third = np.float32(0)
        for entry in range(rows.starts[n], rows.starts[n + 1]):
            weight, other = rows.weights[entry], rows.others[entry]
            total, first = total + weight, first + weight * values[other, 0]
            second, third = second + weight * values[other, 1], third + weight * values[other, 2]
        for lane, pull in enumerate((first, second, third)):
            values[n, lane] = data[n, lane] + keep[lane] * (pull - total * data[n, lane])


def _in_lanes(columns: Sequence[Any]) -> np.ndarray:
    """Return up to three arrays or numbers side by side, and zeros in the other lanes."""
    lanes = np.zeros((*np.shape(columns[0]), _LANES), np.float32)
    for lane, column in enumerate(columns):
        lanes[..., lane] = column
    return lanes


def _in_space(scene: Scene, data: np.ndarray, keep: float, n_sweeps: int) -> np.ndarray:
    values = data.copy()
    for sweep in range(n_sweeps):
        _relax(scene.beside, data, values, np.full(_LANES, keep, np.float32), sweep % 2 == 1)
    return values


def _in_time(scene: Scene, data: np.ndarray, keeps: Sequence[float]) -> np.ndarray:
    past, future = data.copy(), data.copy()
    _relax(scene.before, data, past, _in_lanes(keeps), False)
    _relax(scene.after, data, future, _in_lanes(keeps), True)
    return (past + future) / 2


def spread_in_space(scene: Scene, data: np.ndarray) -> np.ndarray:
    """Average over like neighbours."""
    return _in_space(scene, _in_lanes([data]), 0.9, 4)[:, 0].copy()


def spread_in_time(scene: Scene, data: np.ndarray, keep: float) -> np.ndarray:
    """Average up to three columns along the flow, over about 1 / (1 - keep) frames of the past and of the future."""
    return _in_time(scene, _in_lanes([*data.T]), [keep] * _LANES)[:, : data.shape[1]].copy()


def spread_several(scene: Scene, data: Sequence[np.ndarray], keeps: Sequence[float], n_jobs: int) -> list[np.ndarray]:
    """Average each array over time, for about 1 / (1 - keep) frames, and then over space."""

    def spread_some(first: int) -> np.ndarray:
        chosen = slice(first, first + _LANES)
        return _in_space(scene, _in_time(scene, _in_lanes(data[chosen]), keeps[chosen]), 0.8, 2).T.copy()

    return [*chain.from_iterable(thread_map(spread_some, range(0, len(data), _LANES), n_jobs))][: len(data)]


def spread(scene: Scene, data: np.ndarray, keep: float) -> np.ndarray:
    """Do as `spread_several` does, for one array."""
    return spread_several(scene, [data], [keep], 1)[0].copy()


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
