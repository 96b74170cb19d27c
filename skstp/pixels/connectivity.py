"""Make every cluster of pixels one connected superpixel."""

import numpy as np

from skstp.runtime.jit import kernel, piece
from skstp.runtime.structures import unite

_MAX_LABELS = 2**16


@piece
def _find_runs(labels: np.ndarray, starts: np.ndarray) -> int:
    """Write where each run of equal labels starts in the flattened frame, and then the frame's size. Count the runs."""
    height, width = labels.shape
    count = np.uint64(0)
    for y in range(height):
        starts[count] = y * width
        count += np.uint64(1)
        for x in range(width - 1):
            starts[count] = y * width + x + 1
            count += np.uint64(labels[y, x + 1] != labels[y, x])  # no branch: where runs end cannot be predicted
    starts[count] = labels.size
    return int(np.int64(count))


@piece
def _join_runs(flat: np.ndarray, width: int, starts: np.ndarray, parents: np.ndarray, touching: np.ndarray) -> int:
    """Unite the like runs that are 4-connected in a union-find forest. List the unlike ones that touch, and count."""
    count = above = next_row = 0
    for run in range(len(parents)):
        parents[run] = run
        if starts[run] == next_row:
            next_row += width
        else:
            touching[count, 0], touching[count, 1] = run - 1, run
            count += 1
        while starts[above] + width < starts[run + 1]:
            if flat[starts[above]] == flat[starts[run]]:
                unite(parents, np.int64(above), np.int64(run))
            else:
                touching[count, 0], touching[count, 1] = above, run
                count += 1
            if starts[above + 1] + width > starts[run + 1]:
                break
            above += 1
    return count


@piece
def _measure_components(
    flat: np.ndarray,
    planes: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
    sums: np.ndarray,
    clusters: np.ndarray,
) -> int:
    """Replace each run's parent, which is no later run, by the number of its component. Return how many there are.

    Each component gets its cluster, and in ``sums`` those of L, a and b, and its size. ``planes`` is (3, n_pixels).
    """
    count = 0
    for run in range(len(parents)):
        if parents[run] == run:
            parents[run], clusters[count] = count, flat[starts[run]]
            for column in range(4):
                sums[count, column] = 0
            count += 1
        else:
            parents[run] = parents[parents[run]]
        component, middle = parents[run], (starts[run + 1] + starts[run]) >> 1
        length = np.float32(starts[run + 1] - starts[run])
        for channel in range(3):
            sums[component, channel] += length * planes[channel, middle]
        sums[component, 3] += length
    return count


@piece
def _choose_keepers(
    clusters: np.ndarray, sums: np.ndarray, least: int, largest: np.ndarray, numbers: np.ndarray
) -> None:
    """Number the components that stay: each cluster's largest, and others of ``least`` pixels. The rest get -1."""
    for component in range(len(numbers)):
        rival = largest[clusters[component]]
        if rival < 0 or sums[component, 3] > sums[rival, 3]:
            largest[clusters[component]] = component
    count = 0
    for component in range(len(numbers)):
        stays = (largest[clusters[component]] == component or sums[component, 3] >= least) and count < _MAX_LABELS
        numbers[component] = count if stays else -1
        count += stays


@piece
def _adopt_fragments(
    numbers: np.ndarray, touching: np.ndarray, sums: np.ndarray, least: np.ndarray, adopters: np.ndarray
) -> None:
    """Give each fragment the number of the numbered component beside it that is nearest in colour, ring by ring."""
    n_waiting = len(touching)
    while n_waiting:
        n_pairs, n_waiting = n_waiting, 0
        for pair in range(n_pairs):
            fragment, other = touching[pair, 0], touching[pair, 1]
            if numbers[fragment] >= 0:
                fragment, other = other, fragment
            if numbers[fragment] >= 0:
                continue
            if numbers[other] < 0:
                touching[n_waiting, 0], touching[n_waiting, 1] = fragment, other
                n_waiting += 1
                continue
            distance = 0.0
            for channel in range(3):
                step = sums[fragment, channel] / sums[fragment, 3] - sums[other, channel] / sums[other, 3]
                distance += step * step
            if adopters[fragment] < 0 or distance < least[fragment]:
                least[fragment], adopters[fragment] = distance, numbers[other]
        for fragment in range(len(numbers)):
            if numbers[fragment] < 0:
                numbers[fragment] = adopters[fragment]


@kernel
def _connect(labels: np.ndarray, flat: np.ndarray, planes: np.ndarray, n_clusters: int, least: int) -> np.ndarray:
    starts = np.empty(len(flat) + 1, np.uint32)
    n_runs = _find_runs(labels, starts)
    components, clusters = np.empty(n_runs, np.uint32), np.empty(n_runs, np.uint32)
    touching, sums = np.empty((3 * n_runs, 2), np.uint32), np.empty((n_runs, 4), np.float32)
    touching = touching[: _join_runs(flat, labels.shape[1], starts, components, touching)]
    count = _measure_components(flat, planes, starts, components, sums, clusters)
    for pair in range(len(touching)):
        touching[pair, 0], touching[pair, 1] = components[touching[pair, 0]], components[touching[pair, 1]]
    numbers = np.full(count, -1)
    _choose_keepers(clusters, sums, least, np.full(n_clusters, -1), numbers)
    _adopt_fragments(numbers, touching, sums, np.zeros(count), np.full(count, -1))
    connected, number = np.zeros(len(flat), np.uint16), 0
    for run in range(n_runs):  # A running sum of steps fills the runs, as their lengths cannot be predicted.
        connected[starts[run]], number = (numbers[components[run]] - number) & 0xFFFF, numbers[components[run]]
    total = np.int64(0)
    for pixel in range(len(flat)):
        total += np.int64(connected[pixel])
        connected[pixel] = total & 0xFFFF
    return connected


def connect(labels: np.ndarray, planes: np.ndarray, n_clusters: int, least: int) -> np.ndarray:
    """Return connected uint16 superpixels from the clusters ``labels`` of the Lab ``planes`` (3, height, width).

    A cluster's largest piece always stays, however small, so that noise does not collapse into one label.
    """
    return _connect(labels, labels.ravel(), planes.reshape(3, -1), n_clusters, least).reshape(labels.shape)
