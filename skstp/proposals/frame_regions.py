"""Candidate regions of single frames: the nodes of small hierarchies, and cross-sections of tubes."""

import numpy as np

from skstp.hierarchy import Tree
from skstp.proposals.diffusion import spread_in_time
from skstp.proposals.region_features import FrameRegions
from skstp.proposals.scene import Scene, flow_contrast
from skstp.runtime.jit import kernel
from skstp.runtime.structures import list_bits
from skstp.supervoxels.graph import Graph
from skstp.supervoxels.linkage import cluster

_LARGEST = 0.7  # of the frame


def spaced_frames(n_frames: int, count: int) -> np.ndarray:
    """Return at most ``count`` frames, evenly spread."""
    return np.unique((2 * np.arange(count) + 1) * n_frames // (2 * count))


@kernel
def _list_leaves(
    parents: np.ndarray, sizes: np.ndarray, chosen: np.ndarray, first: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the leaves of the ``chosen`` nodes, numbered from ``first``, as `FrameRegions` holds them."""
    places, filled = np.zeros(len(parents), np.int64), np.zeros(len(parents), np.int64)
    order = np.empty(sizes[-1], np.uint32)  # of the leaves, such that those of any node are consecutive
    for node in range(len(parents) - 2, -1, -1):
        places[node] = places[parents[node]] + filled[parents[node]]
        filled[parents[node]] += sizes[node]
    for leaf in range(len(order)):
        order[places[leaf]] = first + leaf
    starts = np.zeros(len(chosen) + 1, np.int64)
    for index in range(len(chosen)):
        starts[index + 1] = starts[index] + sizes[chosen[index]]
    members = np.empty(starts[-1], np.uint32)
    for index in range(len(chosen)):
        for leaf in range(sizes[chosen[index]]):
            members[starts[index] + leaf] = order[places[chosen[index]] + leaf]
    return starts, members


def _tree_regions(tree: Tree, first: int) -> FrameRegions:
    sizes = tree.accumulate(np.ones(tree.n_leaves)).astype(np.int64)
    # Along a chain that gains one crumb at a time, keep only the node before each step of a fifth in size.
    steps = (np.log(sizes) / np.log(1.2)).astype(int)
    chosen = np.flatnonzero((sizes >= 2) & (sizes <= _LARGEST * sizes[-1]) & (steps[tree.parents] > steps))
    return FrameRegions(*_list_leaves(tree.parents, sizes, chosen, first))


def lasting_flow(scene: Scene, flow: np.ndarray) -> np.ndarray:
    """Return a motion (n_superpixels, 2) averaged along the flow, which parts things that move alike for a moment."""
    return spread_in_time(scene, flow, 0.85)


def candidate_regions(scene: Scene, objectness: np.ndarray, flow: np.ndarray, frame: int) -> FrameRegions:
    """Return the nodes of three hierarchies of one frame. ``flow`` is the `lasting_flow` without the camera's."""
    first, end = map(int, scene.offsets[frame : frame + 2])
    starts = scene.beside.starts[first : end + 1]
    entries = slice(starts[0], starts[-1])
    pairs = np.column_stack([np.repeat(np.arange(first, end), np.diff(starts)), scene.beside.others[entries]]).astype(
        np.int32
    )
    once = pairs[:, 0] < pairs[:, 1]
    pairs, (length, colour, motion) = pairs[once], np.ascontiguousarray(scene.borders[entries][once].T)
    outline = (0.5 * colour + 0.3 * motion) / length + 6 * abs(objectness[pairs[:, 0]] - objectness[pairs[:, 1]])
    # Objectness neither parts objects that touch nor finds those that rest, so one hierarchy is blind to it.
    blind = colour / length + flow_contrast(flow, pairs, 0.1)
    local, areas = (pairs - first).astype(np.int32), scene.area[first:end, None].astype(float)
    graphs = (
        Graph(local, outline**2, length, np.empty((end - first, 0))),
        Graph(local, outline**3, length, areas),  # Given areas, the linkage keeps sizes even.
        Graph(local, blind**3, length, areas),
    )
    return FrameRegions.join([_tree_regions(cluster(graph, scene.frames[first:end]), first) for graph in graphs])


@kernel
def _cut_across(offsets: np.ndarray, members: np.ndarray, frames: np.ndarray, found: np.ndarray) -> np.ndarray:
    starts, index = np.zeros(len(members) * len(frames) + 1, np.int64), 0
    for tube in range(len(members)):
        for frame in frames:
            count = list_bits(members[tube], offsets[frame], offsets[frame + 1], found[starts[index] :])
            starts[index + 1], index = starts[index] + count, index + 1
    return starts


def cross_sections(scene: Scene, members: np.ndarray, frames: np.ndarray) -> tuple[FrameRegions, np.ndarray]:
    """Return the regions that tubes, given as packed bits, have in some frames.

    Empty ones are left out, and marked in a bool array (n_tubes, n_frames).
    """
    found = np.empty(len(members) * np.diff(scene.offsets)[frames].sum() + 1, np.uint32)
    starts = _cut_across(scene.offsets, members, frames, found)
    is_empty = np.diff(starts) == 0
    return FrameRegions(starts[np.append(True, ~is_empty)], found[: starts[-1]]), is_empty.reshape(-1, len(frames))
