"""Which superpixels meet: within a frame, two hops apart, and from one frame to the next."""

import numpy as np

from skstp.pixels.slic import LIGHTNESS
from skstp.runtime.jit import kernel
from skstp.runtime.structures import pair_slot, pair_table

_MATCH_CONTRAST = 10.0  # the difference in Lab at which a pixel's vote for a match is halved


@kernel
def _trace_borders(
    labels: np.ndarray, edges: np.ndarray, boundaries: np.ndarray, heads: np.ndarray, slots: np.ndarray
) -> np.ndarray:
    height, width = labels.shape
    sums = np.empty((len(slots), 3), np.float32)
    crossings = np.empty(width + 1, np.uint32)
    for y in range(height):
        for dy in range(min(2, height - y)):
            dx, count = 1 - dy, 0
            here, there = labels[y], labels[y + dy, dx:]
            for x in range(len(there)):
                crossings[count] = x
                count += here[x] != there[x]  # no branch: where borders lie cannot be predicted
            for x in crossings[:count]:
                a, b, n_known = np.int64(here[x]), np.int64(there[x]), heads[-1]
                slot = pair_slot(heads, slots, min(a, b), max(a, b))
                if slot == n_known:
                    sums[slot, 0] = sums[slot, 1] = sums[slot, 2] = 0
                sums[slot, 0] += np.float32(1)
                sums[slot, 1] += boundaries[y, x] + boundaries[y + dy, x + dx]
                sums[slot, 2] += edges[y, x] + edges[y + dy, x + dx]
    return sums[: heads[-1]]


def borders(
    labels: np.ndarray, n_labels: int, edges: np.ndarray, boundaries: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the 4-connected pairs of a frame (m, 2), lower label first, and the length of each pair's border (m,).

    The third array (m, 2) has the mean cost of crossing that border on ``boundaries`` and on ``edges``.
    """
    heads, slots = pair_table(n_labels, min(2 * labels.size, n_labels**2))
    sums = _trace_borders(labels, edges, boundaries, heads, slots)
    return slots[: len(sums), :2].copy(), sums[:, 0].copy(), sums[:, 1:] / sums[:, :1]


@kernel
def _group_by_end(pairs: np.ndarray, n_nodes: int, first: int, end: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts = np.zeros(n_nodes + 2, np.int64)
    for pair in range(len(pairs)):
        for side in range(first, end):
            starts[pairs[pair, side] + 2] += 1
    for node in range(n_nodes):
        starts[node + 2] += starts[node + 1]
    others, indices = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32)
    for pair in range(len(pairs)):
        for side in range(first, end):
            place = starts[pairs[pair, side] + 1]
            others[place], indices[place] = pairs[pair, 1 - side], pair
            starts[pairs[pair, side] + 1] += 1
    return starts[:-1], others, indices


def adjacency(
    pairs: np.ndarray, n_nodes: int, sides: tuple[int, int] = (0, 2)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``starts, others, indices``: node n meets ``others[starts[n]:starts[n + 1]]``, in those rows of pairs.

    A pair is listed under its ends in the columns ``range(*sides)``.
    """
    return _group_by_end(np.ascontiguousarray(pairs, np.int32), n_nodes, *sides)


@kernel
def _walk_two_hops(
    starts: np.ndarray, others: np.ndarray, indices: np.ndarray, pairs: np.ndarray, detours: np.ndarray
) -> tuple[int, int]:
    n_nodes = len(starts) - 1
    seen_from, pair_of = np.full(n_nodes, -1), np.full(n_nodes, -1)
    n_pairs = n_detours = 0
    for n in range(n_nodes):
        for first in range(starts[n], starts[n + 1]):
            seen_from[others[first]], pair_of[others[first]] = n, -1
        for first in range(starts[n], starts[n + 1]):
            for second in range(starts[others[first]], starts[others[first] + 1]):
                m = others[second]
                if m > n and seen_from[m] != n:
                    seen_from[m], pair_of[m] = n, n_pairs
                    pairs[n_pairs, 0], pairs[n_pairs, 1] = n, m
                    n_pairs += 1
                if m > n and pair_of[m] >= 0:
                    detours[n_detours, 0] = pair_of[m]
                    detours[n_detours, 1], detours[n_detours, 2] = indices[first], indices[second]
                    n_detours += 1
    return n_pairs, n_detours


def two_hops(pairs: np.ndarray, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the neighbours of neighbours that do not touch (k, 2), and every detour between two such (j, 3).

    A detour is the row of the second-order pair, then the two rows of ``pairs`` that lead through a common neighbour.
    """
    starts, others, indices = adjacency(pairs, n_labels)
    most = int((np.diff(starts) ** 2).sum() // 2)
    far_pairs, detours = np.empty((most, 2), np.int32), np.empty((most, 3), np.int32)
    n_pairs, n_detours = _walk_two_hops(starts, others, indices, far_pairs, detours)
    return far_pairs[:n_pairs].copy(), detours[:n_detours].copy()


@kernel
def _follow_flow(
    labels: np.ndarray,
    lab: np.ndarray,
    flow: np.ndarray,
    other_labels: np.ndarray,
    other_lab: np.ndarray,
    step: int,
    heads: np.ndarray,
    slots: np.ndarray,
) -> np.ndarray:
    height, width = labels.shape
    sums = np.empty((len(slots), 2), np.float32)
    lightness, half = np.float32(LIGHTNESS), np.float32(_MATCH_CONTRAST**2)
    sources, targets, partners = labels.ravel(), np.empty(width, np.int32), other_labels.ravel()
    colours, other_colours, weight = lab.ravel(), other_lab.ravel(), np.float32(step * step)
    for y in range(0, height, step):
        for x in range(width):
            to_x = np.float32(x) + np.float32(0.5) + flow[y, x, 0]
            to_y = np.float32(y) + np.float32(0.5) + flow[y, x, 1]
            stays = (to_x >= 0) & (to_x < width) & (to_y >= 0) & (to_y < height)
            targets[x] = np.int32(to_y) * width + np.int32(to_x) if stays else -1
        for x in range(y // step % step, width, step):
            if targets[x] < 0:
                continue
            here, there, n_known = np.uint32(y * width + x), np.uint32(targets[x]), heads[-1]
            slot = np.uint32(pair_slot(heads, slots, np.int64(sources[here]), np.int64(partners[there])))
            if slot == n_known:
                sums[slot, 0] = sums[slot, 1] = 0
            dl = (np.float32(colours[3 * here]) - np.float32(other_colours[3 * there])) * lightness
            da = np.float32(colours[3 * here + 1]) - np.float32(other_colours[3 * there + 1])
            db = np.float32(colours[3 * here + 2]) - np.float32(other_colours[3 * there + 2])
            sums[slot, 0] += weight
            sums[slot, 1] += weight * half / (half + dl * dl + da * da + db * db)
    return sums[: heads[-1]]


def follow_flow(
    labels: np.ndarray,
    lab: np.ndarray,
    flow: np.ndarray,
    other_labels: np.ndarray,
    other_lab: np.ndarray,
    step: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Carry each pixel into another frame. Return the pairs (m, 2) of labels that this links, and their sums (m, 2).

    The sums are the number of pixels, and their votes: each pixel's is 1 if its colour is kept, and falls as it is not.
    They are estimated from one pixel in every ``step`` rows and columns.
    """
    heads, slots = pair_table(int(labels.max()) + 1, labels.size)
    sums = _follow_flow(labels, lab, flow, other_labels, other_lab, step, heads, slots)
    return slots[: len(sums), :2].copy(), sums.copy()


@kernel
def best_matches(sources: np.ndarray, targets: np.ndarray, votes: np.ndarray, n_sources: int) -> np.ndarray:
    """Return for each source the target that it gives the most votes, or -1 if it has none."""
    best, most = np.full(n_sources, -1), np.zeros(n_sources)
    for link in range(len(votes)):
        if votes[link] > most[sources[link]]:
            best[sources[link]], most[sources[link]] = targets[link], votes[link]
    return best


def reciprocal(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """Return the pairs (m, 2) of superpixels in consecutive frames that are each other's best match."""
    sources = np.flatnonzero((forward >= 0) & (backward[forward] == np.arange(len(forward))))
    return np.column_stack([sources, forward[sources]]).astype(np.int32)
