"""The binary quadratic program of the uniform entropy slice."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from skstp.flatten.levels import Forest, incidence

MAX_NODES_FOR_ALL_PAIRS = 10_000  # their matrix is dense: 1.2 GB at this size


class Problem(NamedTuple):
    """Minimise ``alpha @ x + x @ beta @ x / 2`` over the slices ``x`` of a forest.

    Attributes
    ----------
    parents : int array of shape (n_nodes,)
        A parent comes after its children. It is -1 at the top.
    node_levels : int array of shape (n_nodes,)
        Each node's level, 0 being the finest.
    alpha : array of shape (n_nodes,)
    beta : symmetric sparse array of shape (n_nodes, n_nodes)
        It has an entry, even if zero, for each pair that counts, and none for a node and its ancestor.
    """

    parents: np.ndarray
    node_levels: np.ndarray
    alpha: np.ndarray
    beta: sparse.csr_array

    def weighted(self, sigma: float) -> Problem:
        return self._replace(beta=self.beta * sigma)

    def subset(self, stays: np.ndarray) -> Problem:
        """Return the problem without some nodes, whose children pass to the nearest ancestor that stays."""
        parents, present = self.parents[stays], np.append(stays, True)
        while (orphans := ~present[parents]).any():
            parents[orphans] = self.parents[parents[orphans]]
        parents = np.append(np.cumsum(stays) - 1, -1)[parents]
        return Problem(parents, self.node_levels[stays], self.alpha[stays], self.beta[stays][:, stays])

    def energy(self, chosen: np.ndarray) -> float:
        """Return the objective at a slice, given as a boolean for each node."""
        return float((self.alpha + self.beta @ chosen / 2) @ chosen)


def entropies(histograms: np.ndarray) -> np.ndarray:
    """Return the information content E of each row, in nats."""
    # Rounding makes entropies that are equal but for the order of a sum equal; scaling would magnify that noise.
    return stats.entropy(histograms, axis=1).round(12)


def ancestor_matrix(parents: np.ndarray) -> sparse.csr_array:
    """Return the boolean matrix whose row for a node marks the node and its ancestors."""
    steps = [(np.arange(len(parents)),) * 2]
    while (going := parents[steps[-1][1]] >= 0).any():
        nodes, ancestors = steps[-1]
        steps.append((nodes[going], parents[ancestors[going]]))
    return incidence(*np.hstack(steps))


def _disjoint_pairs(forest: Forest, touching: sparse.csr_array | None) -> sparse.csr_array:
    """Return the pairs of disjoint nodes: those above ``touching`` leaves, or all."""
    above = ancestor_matrix(forest.parents)
    nested, n_nodes = above + above.T, above.shape[0]
    if touching is not None:
        paths = above[: touching.shape[0]]
        return sparse.csr_array(paths.T @ touching @ paths) > nested
    if n_nodes > MAX_NODES_FOR_ALL_PAIRS:
        raise ValueError(
            f"pairs='all' takes at most {MAX_NODES_FOR_ALL_PAIRS} supervoxels over all levels; these have {n_nodes}. "
            "Choose coarser ones with levels=, or use pairs='touching'."
        )
    return sparse.csr_array(~nested.toarray())


def make_problem(forest: Forest, histograms: np.ndarray, touching: sparse.csr_array | None) -> Problem:
    """Return the program at σ = 1, in which α sums to 1 over nodes and β to 1 over unordered pairs.

    Parameters
    ----------
    forest : Forest
    histograms : array of shape (n_superpixels, n_bins)
        The number of each superpixel's pixels in each bin of the criterion.
    touching : sparse array of shape (n_leaves, n_leaves), or None for all pairs
    """
    histograms = forest.accumulate(histograms.astype(np.float64))
    entropy, volume = entropies(histograms), histograms.sum(axis=1)
    pairs = _disjoint_pairs(forest, touching)
    pairs.sort_indices()
    lengths = np.diff(pairs.indptr)
    beta = np.abs(entropy.repeat(lengths) - entropy[pairs.indices]) * (volume.repeat(lengths) * volume[pairs.indices])
    beta /= beta.sum() / 2 or 1  # with equal entropies no slice is more uniform than another
    alpha = forest.counts[forest.node_levels]
    matrix = sparse.csr_array((beta, pairs.indices, pairs.indptr), shape=pairs.shape)
    return Problem(forest.parents, forest.node_levels, alpha / alpha.sum(), matrix)
