"""A linkage that grows supervoxels of similar size."""

import numpy as np

from skstp.pixels.analysis import Analysis
from skstp.pixels.statistics import euclidean
from skstp.runtime.jit import piece
from skstp.supervoxels.graph import Graph, Weights, spatial_weights

_MOTION_WEIGHT = 4.0  # in Lab units for each pixel of motion
_BASE_DISTANCE = 20.0  # It is added to every squared distance, so that small clusters merge first in flat areas.


def balanced_graph(analysis: Analysis, alphas: Weights) -> Graph:
    """Return the graph that `balanced_cost` is meant for. Its sums are the volume, then Lab and motion."""
    statistics, links = analysis.statistics, analysis.links
    strong = links.values[:, 1] >= 0.15 * statistics.area[links.pairs[:, 0]]
    temporal = links.pairs[strong]
    pairs = np.concatenate([analysis.spatial.pairs, temporal])
    change = alphas.alpha_mu_t * np.minimum(euclidean(statistics.colour, statistics.colour, temporal) / 30, 1)
    weights = np.concatenate([spatial_weights(analysis, alphas), change], dtype=np.float32)
    shares = np.concatenate([analysis.spatial.values[:, 5], np.sqrt(links.values[strong, 1])])
    means = np.column_stack([np.ones(len(statistics.area)), statistics.colour, _MOTION_WEIGHT * statistics.own_flow])
    return Graph(pairs, weights, shares, means * statistics.area[:, None])


@piece
def balanced_cost(mean_weight: float, share: float, sums: np.ndarray, a: int, b: int) -> float:
    """Return the cost of merging two clusters: Ward's, scaled by the mean weight of the edges between them."""
    distance = _BASE_DISTANCE
    for column in range(1, sums.shape[1]):
        distance += (sums[a, column] / sums[a, 0] - sums[b, column] / sums[b, 0]) ** 2
    return distance * (0.1 + mean_weight) * sums[a, 0] * sums[b, 0] / (sums[a, 0] + sums[b, 0])
