"""Make every cluster of pixels one connected superpixel."""

import numpy as np

from skstp.runtime.jit import kernel, subkernel
from skstp.runtime.structures import find_root, unite

_MAX_LABELS = 2**16


@subkernel
def _find_runs(labels: np.ndarray) -> np.ndarray:
    """Return where each run of equal labels starts in the flattened frame, and then the frame's size."""
    height, width = labels.shape
    starts = np.empty(labels.size + 1, np.int32)
    count = 0
    for y in range(height):
        row = labels[y]
        starts[count] = y * width
        count += 1
        for x in range(1, width):
            starts[count] = y * width + x
            count += row[x] != row[x - 1]  # no branch: where runs end cannot be predicted
    starts[count] = labels.size
    return starts[: count + 1]


@subkernel
def _join_runs(flat: np.ndarray, width: int, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each run's 4-connected component, named by its first run, and the pairs of unlike runs that touch."""
    n_runs = len(starts) - 1
    components = np.arange(np.int32(n_runs))
    touching = np.empty((3 * n_runs, 2), np.int32)
    count = above = 0
    for run in range(n_runs):
        if starts[run] % width:
            touching[count, 0], touching[count, 1] = run - 1, run
            count += 1
        while starts[above] + width < starts[run + 1]:
            if flat[starts[above]] == flat[starts[run]]:
                unite(components, np.int64(above), np.int64(run))
            else:
                touching[count, 0], touching[count, 1] = above, run
                count += 1
            if starts[above + 1] + width > starts[run + 1]:
                break
            above += 1
    for run in range(n_runs):
        components[run] = find_root(components, np.int64(run))
    return components, touching[:count]


@subkernel
def _measure_components(planes: np.ndarray, starts: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Return each component's sums of L, a and b, and its size. ``planes`` is (3, n_pixels)."""
    sums = np.zeros((len(components), 4), np.float32)
    for run in range(len(components)):
        length, middle = starts[run + 1] - starts[run], (starts[run + 1] + starts[run]) // 2
        for channel in range(3):
            sums[components[run], channel] += length * planes[channel, middle]
        sums[components[run], 3] += length
    return sums


@subkernel
def _choose_keepers(flat: np.ndarray, starts: np.ndarray, sums: np.ndarray, n_clusters: int, least: int) -> np.ndarray:
    """Number the components that stay: each cluster's largest, and others of ``least`` pixels. The rest get -1."""
    largest = np.full(n_clusters, -1)
    for component in range(len(sums)):
        cluster = flat[starts[component]]
        if largest[cluster] < 0 or sums[component, 3] > sums[largest[cluster], 3]:
            largest[cluster] = component
    numbers = np.full(len(sums), -1)
    count = 0
    for component in range(len(sums)):
        is_largest = largest[flat[starts[component]]] == component
        if (is_largest or sums[component, 3] >= least) and count < _MAX_LABELS:
            numbers[component] = count
            count += 1
    return numbers


@subkernel
def _adopt_fragments(numbers: np.ndarray, components: np.ndarray, touching: np.ndarray, sums: np.ndarray) -> None:
    """Give each fragment the number of the numbered component beside it that is nearest in colour, ring by ring."""
    least, adopter = np.full(len(numbers), np.inf), np.full(len(numbers), -1)
    n_waiting = len(touching)
    while n_waiting:
        n_pairs, n_waiting = n_waiting, 0
        for pair in range(n_pairs):
            fragment, other = components[touching[pair, 0]], components[touching[pair, 1]]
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
                distance += (sums[fragment, channel] / sums[fragment, 3] - sums[other, channel] / sums[other, 3]) ** 2
            if distance < least[fragment]:
                least[fragment], adopter[fragment] = distance, numbers[other]
        for fragment in range(len(numbers)):
            numbers[fragment] = max(numbers[fragment], adopter[fragment])


@kernel
def _connect(labels: np.ndarray, flat: np.ndarray, planes: np.ndarray, n_clusters: int, least: int) -> np.ndarray:
    starts = _find_runs(labels)
    components, touching = _join_runs(flat, labels.shape[1], starts)
    sums = _measure_components(planes, starts, components)
    numbers = _choose_keepers(flat, starts, sums, n_clusters, least)
    _adopt_fragments(numbers, components, touching, sums)
    connected, run = np.zeros(len(flat), np.uint16), np.uint32(0)
    for start in starts[1:-1]:
        connected[start] = 1
    for pixel in range(len(flat)):  # no loop over each run: their lengths cannot be predicted
        run += connected[pixel]
        connected[pixel] = numbers[np.uint32(components[run])]
    return connected


def connect(labels: np.ndarray, planes: np.ndarray, n_clusters: int, least: int) -> np.ndarray:
    """Return connected uint16 superpixels from the clusters ``labels`` of the Lab ``planes`` (3, height, width).

    A cluster's largest piece always stays, however small, so that noise does not collapse into one label.
    """
    return _connect(labels, labels.ravel(), planes.reshape(3, -1), n_clusters, least).reshape(labels.shape)
