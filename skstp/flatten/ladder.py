"""The few levels of a hierarchy among which a slice chooses."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skstp.hierarchy import Hierarchy, number_from_zero
from skstp.io.nesting import spread_levels
from skstp.superpixels import Superpixels

# A binary tree has a level for every count. Outside this range they are single superpixels, or most of the video.
FINEST, COARSEST = 3000, 8


class Ladder(NamedTuple):
    """Nested levels, whose supervoxels are numbered as nodes from the finest level to the coarsest.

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
    def rungs(self) -> np.ndarray:
        """Each node's level within the ladder."""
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


def choose_levels(counts: np.ndarray, n_levels: int, wanted: int | None = None) -> np.ndarray:
    """Return the indices of up to ``n_levels`` levels, which reach beyond a ``wanted`` count on both sides."""
    candidates = counts[: max(1, len(counts) - 1)]  # the root is a level only if there is no other
    if len(candidates) <= n_levels:
        return np.arange(len(candidates))
    finest, coarsest = (FINEST, COARSEST) if wanted is None else (max(FINEST, 4 * wanted), min(COARSEST, wanted / 2))
    start = min(int(np.sum(candidates > finest)), len(candidates) - n_levels)
    stop = max(int(np.sum(candidates >= coarsest)), start + n_levels)
    return start + spread_levels(candidates[start:stop], n_levels)


def make_ladder(hierarchy: Hierarchy, levels: np.ndarray) -> Ladder:
    """Return the ladder of the levels with the given ascending indices."""
    cuts = [number_from_zero(hierarchy.tree.cut(count)) for count in hierarchy.counts[levels]]
    examples = np.unique(cuts[0], return_index=True)[1]
    firsts = np.cumsum([0, *(cut.max() + 1 for cut in cuts[:-1])])
    return Ladder(levels, cuts[0], np.array([cut[examples] for cut in cuts]) + firsts[:, None])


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
