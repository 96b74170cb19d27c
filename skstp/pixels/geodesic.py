"""Geodesic distances between the centroids of neighbouring superpixels (the last two terms of equation 1)."""

import numpy as np

from skstp.pixels.neighbours import adjacency
from skstp.runtime.jit import kernel, piece
from skstp.runtime.structures import pair_slot, pair_table

# A pixel's state is its distance in fixed point above the number of its nearest seed, so one minimum updates both.
_SEED_BITS = 16
_SEED_MASK = (1 << _SEED_BITS) - 1
_UNIT = 1 << 20
_FAR = 1 << 61
STEP_COST = 0.002  # of a pixel with no edge, which keeps each front near its seed


@piece
def _sweep_row(
    state: np.ndarray, straight: np.ndarray, diagonal: np.ndarray, y: int, source: int, row: np.ndarray
) -> bool:
    """Relax row ``y`` from the row ``source`` beside it, then along itself both ways. Return whether it changed."""
    width = len(row)
    for x in range(width):
        row[x] = min(state[y, x], state[source, x] + straight[source, x] + straight[y, x])
    for x in range(width - 1):
        row[x] = min(row[x], state[source, x + 1] + diagonal[source, x + 1] + diagonal[y, x])
    for x in range(width - 1):
        row[x + 1] = min(row[x + 1], state[source, x] + diagonal[source, x] + diagonal[y, x + 1])
    reach = row[0]
    for x in range(width - 1):
        reach = row[x + 1] = min(row[x + 1], reach + (straight[y, x] + straight[y, x + 1]))
    for x in range(width - 2, -1, -1):
        reach = row[x] = min(row[x], reach + (straight[y, x] + straight[y, x + 1]))
    changes = 0
    for x in range(width):
        changes |= row[x] ^ state[y, x]
        state[y, x] = row[x]
    return changes != 0


@kernel
def _spread_fronts(state: np.ndarray, straight: np.ndarray, diagonal: np.ndarray) -> None:
    """Run an exact 8-connected distance transform on ``state`` (height, width), by raster scans until none helps.

    ``straight`` and ``diagonal`` hold what half a step through each pixel costs.
    """
    height = len(state)
    row = np.empty(state.shape[1], np.int64)
    news = np.ones((2, height), np.bool_)  # whether a row changed since it was last passed down, and up
    while news.any():
        for way in range(2):
            for index in range(height):
                source = height - 1 - index if way else index
                y = min(max(source + 1 - 2 * way, 0), height - 1)
                if news[way, source]:
                    news[way, source] = False
                    if _sweep_row(state, straight, diagonal, y, source, row):
                        news[0, y] = news[1, y] = True


@kernel
def _meet_fronts(
    state: np.ndarray,
    straight: np.ndarray,
    diagonal: np.ndarray,
    pairs: np.ndarray,
    heads: np.ndarray,
    slots: np.ndarray,
) -> np.ndarray:
    """Return for each of ``pairs``, and then of other seeds whose fronts meet, the cheapest path over their border."""
    for pair in range(len(pairs)):
        pair_slot(heads, slots, np.int64(pairs[pair, 0]), np.int64(pairs[pair, 1]))
    least = np.full(len(slots), _FAR)
    height, width = state.shape
    for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1)):
        step = diagonal if dy and dx else straight
        for y in range(height - dy):
            for x in range(max(0, -dx), width - max(0, dx)):
                here, there = state[y, x], state[y + dy, x + dx]
                a, b = here & _SEED_MASK, there & _SEED_MASK
                if a != b and heads[-1] < len(slots):
                    slot = pair_slot(heads, slots, min(a, b), max(a, b))
                    least[slot] = min(least[slot], here - a + there - b + step[y, x] + step[y + dy, x + dx])
    return least[: heads[-1]]


@kernel
def _take_detours(starts: np.ndarray, others: np.ndarray, indices: np.ndarray, costs: np.ndarray) -> None:
    """Lower the cost of each pair of seeds to that of the cheapest way through a third. The rest is `adjacency`."""
    direct = np.full(len(starts) - 1, -1)
    for n in range(len(starts) - 1):
        for first in range(starts[n], starts[n + 1]):
            direct[others[first]] = indices[first]
        for first in range(starts[n], starts[n + 1]):
            for second in range(starts[others[first]], starts[others[first] + 1]):
                pair = direct[others[second]]
                if pair >= 0:
                    costs[pair] = min(costs[pair], costs[indices[first]] + costs[indices[second]])
        for first in range(starts[n], starts[n + 1]):
            direct[others[first]] = -1


@kernel
def _walk_lines(straight: np.ndarray, diagonal: np.ndarray, seeds: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the cost of the straight 8-connected path between the seeds of each pair."""
    costs = np.zeros(len(pairs), np.int64)
    for pair in range(len(pairs)):
        x0, y0 = x, y = seeds[pairs[pair, 0], 0], seeds[pairs[pair, 0], 1]
        dx, dy = seeds[pairs[pair, 1], 0] - x0, seeds[pairs[pair, 1], 1] - y0
        length = max(abs(dx), abs(dy))
        for index in range(1, length + 1):
            next_x, next_y = int(x0 + dx * index / length + 0.5), int(y0 + dy * index / length + 0.5)
            step = diagonal if next_x != x and next_y != y else straight
            costs[pair] += step[y, x] + step[next_y, next_x]
            x, y = next_x, next_y
    return costs


@kernel
def place_seeds(labels: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return the pixel x, y of each superpixel that is nearest to its centroid, which may itself lie outside."""
    seeds = np.empty((len(centroids), 2), np.int64)
    least = np.full(len(centroids), np.inf)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            distance = (x + 0.5 - centroids[label, 0]) ** 2 + (y + 0.5 - centroids[label, 1]) ** 2
            if distance < least[label]:
                least[label], seeds[label, 0], seeds[label, 1] = distance, x, y
    return seeds


def geodesic_distances(edges: np.ndarray, seeds: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the cost of the cheapest path between the ``seeds`` (n, 2) of each of ``pairs`` (m, 2), lower label first.

    A pixel costs its value in ``edges`` (height, width). One distance transform from all seeds gives the cheapest
    path that stays within the two seeds' own fronts, which for most pairs is the cheapest of all. For the rest, the
    straight path or one through a third seed stands in.
    """
    half_steps = (edges + np.float32(STEP_COST)) * np.float32(_UNIT / 2)
    straight, diagonal = ((half_steps * np.float32(length)).astype(np.int64) << _SEED_BITS for length in (1, 2**0.5))
    state = np.full(edges.shape, _FAR)
    state[seeds[:, 1], seeds[:, 0]] = np.arange(len(seeds))
    _spread_fronts(state, straight, diagonal)
    heads, slots = pair_table(len(seeds), len(pairs) + 16 * len(seeds))
    costs = _meet_fronts(state, straight, diagonal, pairs, heads, slots)
    wanted = costs[: len(pairs)]
    np.minimum(wanted, _walk_lines(straight, diagonal, seeds, pairs), out=wanted)
    _take_detours(*adjacency(slots[: len(costs), :2], len(seeds)), costs)
    return ((wanted >> _SEED_BITS) / _UNIT).astype(np.float32)
