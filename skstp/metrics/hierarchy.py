"""How well the best node of a hierarchy fits an object (Oneata et al., section 5.2)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy, Tree, truth_of
from skstp.metrics.proposals import pool_objects
from skstp.pixels.overlap import areas_inside
from skstp.runtime.jit import kernel


@kernel
def _first_positions(parents: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Line the leaves up so that each node's ``sizes[node]`` leaves are a run, and return where each run starts."""
    first, free = np.zeros_like(sizes), np.zeros_like(sizes)
    for node in range(len(parents) - 2, -1, -1):
        first[node] = free[node] = free[parents[node]]
        free[parents[node]] += sizes[node]
    return first


def _range_maxima(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the maximum of each ``values[start:stop]``, as that of two windows whose width is a power of two."""
    maxima, width = np.empty(len(starts), values.dtype), 1
    while width <= len(values):
        fits = np.flatnonzero((stops - starts) // width == 1)
        maxima[fits] = np.maximum(values[starts[fits]], values[stops[fits] - width])
        values, width = np.append(np.maximum(values[:-width], values[width:]), values[-width:]), 2 * width
    return maxima


def _regions_by_frame(tree: Tree, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return an order of the leaves, and as runs in it (starts, stops) all that any node covers of any one frame.

    In one frame, a node covers the same as one of the frame's leaves, or as the lowest common ancestor of two that
    are next in line. So there are under two regions a leaf, however many frames the nodes span.
    """
    n_leaves = len(frames)
    sizes = tree.accumulate(np.ones(n_leaves)).astype(np.int64)
    first = _first_positions(tree.parents, sizes)
    joins = np.zeros(n_leaves, np.int64)  # the node that joins the leaf in each position to the one before it
    later = first > first[tree.parents]
    joins[first[later]] = tree.parents[later]

    keys = frames.astype(np.int64) * n_leaves + first[:n_leaves]
    order = np.argsort(keys)
    keys = keys[order]
    frame, position = np.divmod(keys, n_leaves)
    pairs = np.flatnonzero(frame[1:] == frame[:-1])
    ancestors = _range_maxima(joins, position[pairs] + 1, position[pairs + 1] + 1)  # a parent follows its children
    lowest = frame[pairs] * n_leaves + first[ancestors]
    starts, stops = np.searchsorted(keys, [lowest, lowest + sizes[ancestors]])
    return order, np.append(np.arange(n_leaves), starts), np.append(np.arange(n_leaves) + 1, stops)


def _best_by_frame(hierarchy: Hierarchy, inside: np.ndarray) -> np.ndarray:
    """Return the best precision × recall of each object in each frame: (n_objects, n_frames)."""
    superpixels = hierarchy.superpixels
    order, starts, stops = _regions_by_frame(hierarchy.tree, superpixels.frames)

    def summed(values: np.ndarray) -> np.ndarray:
        running = np.append(0.0, np.cumsum(values[order]))
        return running[stops] - running[starts]

    areas, frames = summed(superpixels.areas), superpixels.frames[order[starts]]
    best = np.zeros((len(inside), superpixels.n_frames))
    for row, values in zip(best, inside, strict=True):
        np.maximum.at(row, frames, summed(values) ** 2 / areas)
    volumes = np.add.reduceat(inside, superpixels.offsets[:-1], axis=1)
    return np.divide(best, volumes, out=np.zeros_like(best), where=volumes > 0)


def _best_over_tube(hierarchy: Hierarchy, inside: np.ndarray, seen: np.ndarray) -> float:
    """Return the best precision × recall of one node, over the frames in which one object is ``seen``."""
    areas = hierarchy.superpixels.areas * seen[hierarchy.superpixels.frames]
    shared, volumes = hierarchy.tree.accumulate(np.column_stack([inside, areas])).T
    touching = shared > 0
    return float(np.max(shared[touching] ** 2 / volumes[touching] / shared[-1], initial=0))


def best_node_scores(truth: Any, hierarchy: Hierarchy, *, per_frame: bool = True) -> np.ndarray:
    """Return, for each object of one video, the best precision × recall of any node of the hierarchy.

    Parameters
    ----------
    truth : Tubes or array of shape (n_objects, n_frames, 4)
        An object is its mask if it has one, else its box. Only the frames in which it is annotated count.
    hierarchy : Hierarchy
    per_frame : bool
        If true, each frame chooses its own node and the frames are averaged, as in the paper.
        If false, one node must fit the whole tube, which also rewards coherence in time.

    Returns
    -------
    array of shape (n_objects,)
        NaN for an object that is annotated in no frame.
    """
    (truth,) = truth_of([hierarchy], [truth])
    inside, seen = areas_inside(hierarchy.superpixels, truth), truth.present
    best = _best_by_frame(hierarchy, inside) if per_frame else None
    scores = np.full(len(truth), np.nan)
    for index in np.flatnonzero(seen.any(axis=1)):
        frames = seen[index]
        scores[index] = (
            _best_over_tube(hierarchy, inside[index], frames) if best is None else best[index, frames].mean()
        )
    return scores


def hierarchy_score(y_true: Any, hierarchies: Sequence[Hierarchy], *, per_frame: bool = True) -> float:
    """Return the mean of `best_node_scores` over all annotated objects of several videos."""
    if isinstance(hierarchies, Hierarchy) or not all(isinstance(entry, Hierarchy) for entry in hierarchies):
        raise TypeError("hierarchies must be a list with one Hierarchy per video, as SupervoxelSegmenter returns.")
    truths = truth_of(hierarchies, y_true)
    by_video = [best_node_scores(*pair, per_frame=per_frame) for pair in zip(truths, hierarchies, strict=True)]
    return float(pool_objects(by_video).mean())
