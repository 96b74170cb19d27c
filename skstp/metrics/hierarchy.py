"""How well the best node of a hierarchy fits an object (Oneata et al., section 5.2)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from skstp.hierarchy import Hierarchy, Tree, truth_of
from skstp.metrics.pairing import check_video_frames, pool_objects
from skstp.pixels.overlap import areas_inside
from skstp.runtime.jit import kernel
from skstp.tubes import Tubes

type Average = Literal["frames", "objects"]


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


def _slice_by_frame(labels: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Do as `_regions_by_frame` does, for the supervoxels of one level."""
    keys = frames.astype(np.int64) * len(labels) + labels
    order = np.argsort(keys)
    starts = np.unique(keys[order], return_index=True)[1]
    return order, starts, np.append(starts[1:], len(order))


def _best_by_frame(hierarchy: Hierarchy, inside: np.ndarray) -> np.ndarray:
    """Return the best precision × recall of each object in each frame: (n_objects, n_frames)."""
    superpixels = hierarchy.superpixels
    if hierarchy.is_slice:
        order, starts, stops = _slice_by_frame(hierarchy.cut(), superpixels.frames)
    else:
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
    if hierarchy.is_slice:
        labels = hierarchy.cut()
        shared, volumes = np.bincount(labels, inside), np.bincount(labels, areas)
    else:
        shared, volumes = hierarchy.tree.accumulate(np.column_stack([inside, areas])).T
    touching = shared > 0
    return float(np.max(shared[touching] ** 2 / volumes[touching] / inside.sum(), initial=0))


def _check_truth(y: Any, hierarchies: Sequence[Hierarchy]) -> list[Tubes]:
    truths = truth_of(hierarchies, y)
    for entry, hierarchy in zip(y, hierarchies, strict=True):
        check_video_frames(entry, hierarchy.video)
    return truths


def _best_nodes(truth: Tubes, hierarchy: Hierarchy, per_frame: bool, masks: bool) -> np.ndarray:
    objects, seen = truth if masks else replace(truth, masks=None), truth.present
    inside = areas_inside(hierarchy.superpixels, objects, hierarchy.memory)
    best = _best_by_frame(hierarchy, inside) if per_frame else None
    scores = np.full(len(truth), np.nan)
    for index in np.flatnonzero(seen.any(axis=1)):
        frames = seen[index]
        scores[index] = (
            _best_over_tube(hierarchy, inside[index], frames) if best is None else best[index, frames].mean()
        )
    return scores


def best_node_scores(truth: Any, hierarchy: Hierarchy, *, per_frame: bool = True, masks: bool = False) -> np.ndarray:
    """Return, for each object of one video, the best precision × recall of any node of the hierarchy.

    Parameters
    ----------
    truth : Tubes or array of shape (n_objects, n_frames, 4)
        Only the frames in which an object is annotated count.
    hierarchy : Hierarchy
        Of a slice, only its own supervoxels count.
    per_frame : bool, default True
        If true, each frame chooses its own node and the frames are averaged, as in the paper.
        If false, one node must fit the whole tube, which also rewards coherence in time.
    masks : bool, default False
        If false, an object is its box, as in the paper. If true, it is its mask where the truth has masks.

    Returns
    -------
    array of shape (n_objects,)
        NaN for an object that is annotated in no frame.
    """
    return _best_nodes(_check_truth([truth], [hierarchy])[0], hierarchy, per_frame, masks)


def hierarchy_score(
    y_true: Any,
    hierarchies: Sequence[Hierarchy],
    *,
    per_frame: bool = True,
    masks: bool = False,
    average: Average = "frames",
) -> float:
    """Return the mean of `best_node_scores` over several videos. By default it is the measure of section 5.2.

    Parameters
    ----------
    y_true, hierarchies : sequence
        One entry per video.
    per_frame, masks
        As in `best_node_scores`.
    average : {"frames", "objects"}, default "frames"
        Whether each annotated frame of each object counts alike, as in the paper, or each object.
    """
    if isinstance(hierarchies, Hierarchy) or not all(isinstance(entry, Hierarchy) for entry in hierarchies):
        raise TypeError("hierarchies must be a list with one Hierarchy per video, as SupervoxelSegmenter returns.")
    if average not in ("frames", "objects"):
        raise ValueError(f"average must be 'frames' or 'objects'; got {average!r}.")
    by_video = [
        np.column_stack([_best_nodes(truth, hierarchy, per_frame, masks), truth.present.sum(axis=1)])
        for truth, hierarchy in zip(_check_truth(y_true, hierarchies), hierarchies, strict=True)
    ]
    scores, n_frames = pool_objects(by_video).T
    return float(np.average(scores, weights=n_frames if average == "frames" else None))
