"""The few levels of a hierarchy among which a slice chooses."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skstp.hierarchy import Hierarchy, number_from_zero
from skstp.io.nesting import spread_levels
from skstp.superpixels import Superpixels

# The range of supervoxel counts that the levels span. A binary tree has a level for every count, and outside this
# range they are single superpixels, or most of the video.
FINEST, COARSEST = 3000, 8

# The average linkage's coarse levels are one huge supervoxel and a few tiny ones. Like the root, such a level has
# almost no pairwise cost, so it would be the optimum at every sigma. Each pair below is a share of the video and a
# count: a level is left out if its largest supervoxel exceeds the share and it has fewer supervoxels than the count.
# The counts keep levels whose largest supervoxel is a plain background.
_NEAR_ROOT = (0.5, 100), (0.95, 300)
# In such a tree the objects are whole at a few hundred supervoxels, and levels of thousands only break them up.
_FINEST_IF_UNBALANCED, _LEAST_SPAN = 1000, 10


class Forest(NamedTuple):
    """Some levels of a tree, without its root. Their supervoxels are its nodes, numbered from the finest level up.

    Attributes
    ----------
    levels : int array of shape (n_levels,)
        Each level's index in `Hierarchy.counts`.
    leaves : int array of shape (n_superpixels,)
        Each superpixel's node in the finest level.
    paths : int array of shape (n_levels, n_leaves)
        The node above each leaf in each level: a column is a row of the paper's path matrix.
    """

    levels: np.ndarray
    leaves: np.ndarray
    paths: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return np.ptp(self.paths, axis=1) + 1

    @property
    def node_levels(self) -> np.ndarray:
        """Each node's level within the forest."""
        return np.repeat(np.arange(len(self.paths)), self.counts)

    @property
    def parents(self) -> np.ndarray:
        """Each node's parent, or -1 in the coarsest level."""
        parents = np.full(self.counts.sum(), -1)
        parents[self.paths[:-1]] = self.paths[1:]
        return parents

    def accumulate(self, values: np.ndarray) -> np.ndarray:
        """Sum ``values`` (n_superpixels, n_columns) over each node."""
        by_leaf = incidence(self.leaves, np.arange(len(self.leaves))) @ values
        return incidence(self.paths, np.indices(self.paths.shape)[1]) @ by_leaf


def incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int] | None = None) -> sparse.csr_array:
    """Return the boolean matrix that is true at the given places, which may repeat."""
    return sparse.csr_array((np.ones(rows.size, bool), (rows.ravel(), columns.ravel())), shape=shape)


def largest_shares(hierarchy: Hierarchy) -> np.ndarray:
    """Return the share of the video that the largest supervoxel of each level holds, finest level first."""
    volumes = hierarchy.tree.accumulate(hierarchy.superpixels.areas)
    altitudes = hierarchy.tree.levels()[0][: len(hierarchy.counts)]
    return np.maximum.accumulate(volumes)[np.searchsorted(hierarchy.altitudes, altitudes, "right") - 1] / volumes[-1]


def choose_levels(counts: np.ndarray, shares: np.ndarray, n_levels: int, wanted: int | None = None) -> np.ndarray:
    """Return the indices of up to ``n_levels`` levels, which reach beyond a ``wanted`` count on both sides.

    ``counts`` and ``shares`` give each level's number of supervoxels and its `largest_shares`, finest first.
    """
    candidates = counts[: max(1, len(counts) - 1)]  # the root is a level only if there is no other
    near_root = np.any([(shares > share) & (counts < count) for share, count in _NEAR_ROOT], axis=0)
    if wanted is not None:
        near_root &= counts < wanted / 2
    finest, coarsest = FINEST, COARSEST
    if (near_root & (counts >= coarsest)).any():
        finest = max(_FINEST_IF_UNBALANCED, _LEAST_SPAN * counts[near_root][0])
    candidates = candidates[: max(2, int(np.sum(~near_root)))]  # a slice needs two levels to choose between
    if len(candidates) <= n_levels:
        return np.arange(len(candidates))
    if wanted is not None:
        finest, coarsest = max(finest, 4 * wanted), min(coarsest, wanted // 2)
    start = min(int(np.sum(candidates > finest)), len(candidates) - n_levels)
    stop = max(int(np.sum(candidates >= coarsest)), start + n_levels)
    return start + spread_levels(candidates[start:stop], n_levels)


def make_forest(hierarchy: Hierarchy, levels: np.ndarray) -> Forest:
    """Return the forest of the levels with the given ascending indices."""
    cuts = [number_from_zero(hierarchy.tree.cut(count)) for count in hierarchy.counts[levels]]
    examples = np.unique(cuts[0], return_index=True)[1]
    firsts = np.cumsum([0, *(cut.max() + 1 for cut in cuts[:-1])])
    return Forest(levels, cuts[0], np.array([cut[examples] for cut in cuts]) + firsts[:, None])


def touching_leaves(superpixels: Superpixels, leaves: np.ndarray) -> sparse.csr_array:
    """Return the symmetric matrix of the leaves that have voxels among each other's 26 neighbours."""
    height, width = superpixels.maps.shape[1:]
    shape = (int(leaves.max()) + 1,) * 2
    shifts = [(dy, dx) for dy in range(3) for dx in range(3)]
    found, before = [], None
    for frame, labels in enumerate(superpixels.maps):
        here = leaves[superpixels.offsets[frame] :][labels]
        padded = np.pad(here, 1, mode="edge")
        views = [padded[dy : dy + height, dx : dx + width] for dy, dx in shifts]
        pairs = [(here, view) for view in views[:4]]  # the other four neighbours in the frame see this pixel
        if before is not None:
            pairs += [(before, view) for view in views]
        ends = [(first[differ], second[differ]) for first, second in pairs for differ in [first != second]]
        found.append(incidence(*np.hstack(ends), shape).nonzero())  # type: ignore[call-arg]
        before = here
    one_way = incidence(*np.hstack(found), shape)  # type: ignore[call-arg]
    return one_way + one_way.T
