"""Small random problems, and the objective written out the slow, obvious way."""

from itertools import combinations, product

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.stats import entropy

from skstp.flatten.levels import make_forest, touching_leaves
from skstp.flatten.objective import make_problem
from skstp.io import read_hierarchy


def small_case(seed, pairs="touching", counts=(12, 6, 3), bins=None):
    """Return a problem, each node's mask, and each voxel's bin."""
    rng = np.random.default_rng(seed)
    voxels = np.indices((3, 6, 8)).reshape(3, -1).T
    seeds = rng.choice(voxels, counts[0], replace=False)
    levels = [np.square(voxels[:, None] - seeds).sum(axis=2).argmin(axis=1).reshape(3, 6, 8)]
    for count in counts[1:]:
        groups = np.append(np.arange(count), rng.integers(count, size=levels[-1].max() + 1 - count))
        levels.append(groups[levels[-1]])
    if bins is None:
        bins = rng.integers(rng.integers(1, 6, counts[0])[levels[0]])
    hierarchy = read_hierarchy(levels)
    leaves = hierarchy.superpixels.paint(np.arange(len(hierarchy.superpixels)))
    histograms = np.zeros((len(hierarchy.superpixels), 5))
    np.add.at(histograms, (leaves, bins), 1)
    forest = make_forest(hierarchy, np.arange(len(counts)))
    touching = touching_leaves(hierarchy.superpixels, forest.leaves) if pairs == "touching" else None
    masks = [level == label for level in levels for label in range(level.max() + 1)]
    return make_problem(forest, histograms, touching), masks, bins


def slow_beta(masks, bins, pairs):
    beta = np.zeros((len(masks), len(masks)))
    entropies = [entropy(np.bincount(bins[mask])) for mask in masks]
    for s, t in combinations(range(len(masks)), 2):
        touch = (binary_dilation(masks[s], np.ones((3, 3, 3))) & masks[t]).any()
        if not (masks[s] & masks[t]).any() and (touch or pairs == "all"):
            beta[s, t] = abs(entropies[s] - entropies[t]) * masks[s].sum() * masks[t].sum()
    return (beta + beta.T) / beta.sum()


def all_slices(parents):
    """Return every slice of a forest, as rows of booleans."""

    def below(node):
        options = [[[child], *below(child)] for child in np.flatnonzero(parents == node)]
        return [[n for part in parts for n in part] for parts in product(*options)] if options else []

    return np.array([np.isin(np.arange(len(parents)), nodes) for nodes in below(-1)])
