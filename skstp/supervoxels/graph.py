"""The weights of the superpixel graph: equations 1 to 3."""

from typing import NamedTuple

import numpy as np

from skstp.pixels.analysis import Analysis
from skstp.runtime.jit import kernel


class Weights(NamedTuple):
    """The nine weights of equations 1 to 3. An ``alpha_2hop`` of None leaves out the second-order edges."""

    alpha_mu: float
    alpha_col: float
    alpha_flow: float
    alpha_mb: float
    alpha_edge: float
    alpha_2hop: float | None
    alpha_mu_t: float
    alpha_col_t: float
    alpha_flow_t: float


class Graph(NamedTuple):
    """What is clustered. Equation 4 averages ``weights`` over ``pairs``, each of which counts for its ``shares``."""

    pairs: np.ndarray  # int32 (n_edges, 2), with no pair twice
    weights: np.ndarray  # float32 (n_edges,)
    shares: np.ndarray  # float32 (n_edges,)
    sums: np.ndarray  # float64 (n_nodes, k): what the balanced linkage adds up over a cluster; k is 0 otherwise


@kernel
def _weigh(cues: np.ndarray, alphas: np.ndarray, constant: float) -> np.ndarray:
    weights = np.empty(len(cues), np.float32)
    for edge in range(len(cues)):
        total = constant
        for cue in range(len(alphas)):
            total += alphas[cue] * cues[edge, cue]
        weights[edge] = total
    return weights


def spatial_weights(analysis: Analysis, alphas: Weights) -> np.ndarray:
    """Equation 1."""
    return _weigh(analysis.spatial.values, np.array(alphas[:5], float), 0.0)


def temporal_weights(analysis: Analysis, alphas: Weights) -> np.ndarray:
    """Equation 3."""
    return _weigh(analysis.temporal.values, np.array(alphas[6:], float), 0.0)


@kernel
def _has_no_shorter_detour(far_weights: np.ndarray, near_weights: np.ndarray, detours: np.ndarray) -> np.ndarray:
    kept = np.ones(len(far_weights), np.bool_)
    for detour in range(len(detours)):
        far, first, second = detours[detour, 0], detours[detour, 1], detours[detour, 2]
        kept[far] &= near_weights[first] + near_weights[second] > far_weights[far]
    return kept


def second_order_edges(analysis: Analysis, alphas: Weights, spatial: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equation 2: return the pairs and weights of the second-order edges that no two ``spatial`` weights undercut."""
    weights = _weigh(analysis.second_order.values, np.array(alphas[:3], float), float(alphas.alpha_2hop or 0))
    kept = _has_no_shorter_detour(weights, spatial, analysis.detours)
    return analysis.second_order.pairs.compress(kept, axis=0), weights.compress(kept)


def paper_graph(analysis: Analysis, alphas: Weights) -> Graph:
    """Return the graph of section 3.1."""
    spatial = spatial_weights(analysis, alphas)
    has_far = len(analysis.second_order.pairs) > 0  # If not, its kernel need not be compiled.
    far_pairs, far = (
        second_order_edges(analysis, alphas, spatial) if has_far else (analysis.spatial.pairs[:0], spatial[:0])
    )
    pairs = np.concatenate([analysis.spatial.pairs, far_pairs, analysis.temporal.pairs])
    weights = np.concatenate([spatial, far, temporal_weights(analysis, alphas)])
    return Graph(pairs, weights, np.ones_like(weights), np.empty((len(analysis.statistics.area), 0)))
