"""The balanced linkage over cells: cheap sweeps merge them into fragments, which `cluster` then merges exactly."""

import numpy as np
from scipy import sparse

from skstp.hierarchy import Tree, number_from_zero
from skstp.pixels.cells import Cells
from skstp.runtime.jit import kernel, vector_kernel
from skstp.runtime.structures import find_root, pair_slot, pair_table
from skstp.superpixels import Superpixels
from skstp.supervoxels.graph import Graph
from skstp.supervoxels.linkage import cluster

_FRAGMENTS_PER_FRAME = 200
_MIN_FRAGMENTS = 5000  # so that a short clip still has fine levels
_BASE_DISTANCE = 10.0  # It is added to every squared distance, as in `balanced_cost`.
_FIRST_THRESHOLD, _THRESHOLD_FACTOR = 80.0, 1.9

# The weight of each mean: x and y, L, a and b, own flow, the frame, and then the four of texture.
# Lengths are in pixels of a frame of 240×160. A single cell's texture is noise, so the sweeps do not use it.
_SWEEP_WEIGHTS = np.array([1.5, 1.5, 1, 1.9, 1.9, 4, 4, 0.2], np.float32)
_LINKAGE_WEIGHTS = np.array([0.31, 0.31, 0.53, 1.15, 1.15, 2, 2, 0.13, 33, 12, 34, 34])
_N_MEANS = len(_SWEEP_WEIGHTS)  # as a constant, it lets the loops over them unroll
_REFERENCE_AREA = 240 * 160
_MIN_CONTRAST = 0.2  # without it, merges across faint borders would cost almost nothing at any size


@vector_kernel
def _sweep(pairs: np.ndarray, means: np.ndarray, volumes: np.ndarray, parents: np.ndarray, threshold: float) -> int:
    """Merge each of ``pairs`` (m, 2) whose Ward cost is under the threshold, in the union-find forest ``parents``.

    The ``means`` (n, 8) and ``volumes`` (n,) of roots are kept up to date. Pairs that stay apart move to the front,
    and their number is returned.
    """
    n_apart = 0
    for pair in range(len(pairs)):
        a, b = np.uint32(find_root(parents, pairs[pair, 0])), np.uint32(find_root(parents, pairs[pair, 1]))
        if a == b:
            continue
        distance, volume = np.float32(_BASE_DISTANCE), volumes[a] + volumes[b]
        for column in range(_N_MEANS):
            distance += (means[a, column] - means[b, column]) ** 2
        if distance * volumes[a] * volumes[b] < threshold * volume:
            a, b = min(a, b), max(a, b)
            added = volumes[b]
            for column in range(_N_MEANS):
                means[a, column] += (means[b, column] - means[a, column]) * added / volume
            parents[b], volumes[a] = a, volume
        else:
            pairs[n_apart, 0], pairs[n_apart, 1] = a, b
            n_apart += 1
    return n_apart


def merge_fragments(pairs: np.ndarray, means: np.ndarray, volumes: np.ndarray, wanted: int) -> np.ndarray:
    """Merge nodes along ``pairs`` until at most ``wanted`` fragments are left, and return each node's fragment.

    Sweeps under a rising threshold take the merges in nearly Ward's order, with no queue. That is many times
    quicker than `cluster`, and the order of these first, obvious merges matters little.
    """
    nodes, means = np.arange(len(volumes), dtype=np.uint32), np.pad(means, ((0, 0), (0, _N_MEANS - means.shape[1])))
    parents, pairs, volumes = nodes.copy(), pairs.astype(np.uint32), volumes.copy()
    threshold = _FIRST_THRESHOLD
    while len(pairs) and np.count_nonzero(parents == nodes) > wanted:
        pairs = pairs[: _sweep(pairs, means, volumes, parents, threshold)]
        threshold *= _THRESHOLD_FACTOR
    while not np.array_equal(above := parents[parents], parents):
        parents = above
    return number_from_zero(parents)


@kernel
def _pool_contacts(cells: Cells, fragments: np.ndarray, heads: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Fill the pair table with the fragments that touch. Return their summed contact, and contact × contrast."""
    sums = np.zeros((len(slots), 2), np.float32)
    for pair in range(len(cells.pairs)):
        a, b = fragments[cells.pairs[pair, 0]], fragments[cells.pairs[pair, 1]]
        if a != b:
            slot = pair_slot(heads, slots, min(a, b), max(a, b))
            sums[slot, 0] += cells.contacts[pair]
            sums[slot, 1] += cells.contacts[pair] * cells.contrasts[pair]
    return sums[: heads[-1]]


def cluster_cells(superpixels: Superpixels, cells: Cells) -> Tree:
    """Return a tree whose finest level is the fragments, with a level for every smaller count."""
    scale = np.float32(np.sqrt(_REFERENCE_AREA / superpixels.maps[0].size))
    frames = superpixels.frames.astype(np.float32)
    means = np.column_stack([cells.centroids * scale, cells.colour, cells.own_flow * scale, frames])
    wanted = max(_MIN_FRAGMENTS, _FRAGMENTS_PER_FRAME * superpixels.n_frames)
    fragments = merge_fragments(cells.pairs, means * _SWEEP_WEIGHTS, cells.area, wanted)

    members = sparse.csc_array((cells.area, fragments, np.arange(len(fragments) + 1)))
    sums = np.hstack([members @ means, members @ cells.texture]) * _LINKAGE_WEIGHTS
    heads, slots = pair_table(len(sums), len(cells.pairs))
    contacts, totals = _pool_contacts(cells, fragments, heads, slots).T.copy()
    weights = _MIN_CONTRAST + totals / contacts
    graph = Graph(slots[: len(contacts), :2].copy(), weights, contacts, np.column_stack([members.sum(axis=1), sums]))
    top = cluster(graph, np.zeros(len(sums), np.int32))
    parents = np.concatenate([fragments, top.parents]) + len(fragments)
    return Tree(parents.astype(np.int32), np.concatenate([np.zeros(len(fragments)), top.altitudes]))
