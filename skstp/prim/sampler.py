"""Randomized Prim on a graph of supervoxels (Oneata et al., section 4.1)."""

from typing import NamedTuple

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.pixels.neighbours import adjacency
from skstp.prim.pairs import Level
from skstp.prim.regions import Regions, empty_boxes, grow_box
from skstp.runtime.jit import kernel, piece
from skstp.runtime.structures import scramble, set_bit, sum_tree_refresh, sum_tree_sample, uniform

_LEAST_WEIGHT = 1e-6  # the full-duration rule must be able to cross any edge


class Growth(NamedTuple):
    """The rules by which a proposal grows."""

    sizes: np.ndarray  # sorted volumes of the training objects, in working pixels of this video
    n_frames: int
    full_duration: bool
    draw_once: bool  # whether one threshold is drawn for the proposal, or one at every step
    largest: float = np.inf  # a volume at which it stops for certain

    @classmethod
    def of(
        cls,
        hierarchy: Hierarchy,
        sizes: np.ndarray,
        full_duration: bool | None,
        stop_draw: str,
        largest: float = np.inf,
    ) -> Growth:
        """Return the rules for a video, given ``sizes`` and ``largest`` as shares of it."""
        volume, draw_once = hierarchy.superpixels.maps.size, stop_draw == "proposal"
        return cls(sizes * volume, hierarchy.n_frames, bool(full_duration), draw_once, float(largest * volume))


class _Graph(NamedTuple):
    starts: np.ndarray
    others: np.ndarray
    weights: np.ndarray  # of each entry of `others`
    seeds: np.ndarray  # the cumulative probability of starting from each supervoxel


class _Frontier(NamedTuple):
    """The edges that leave a proposal. One whose far end has joined stays until it is drawn, and is then dropped."""

    tree: np.ndarray  # a sum tree of their weights
    entries: np.ndarray  # for each slot, the entry of the graph's `others`


@piece
def _count_below(values: np.ndarray, bound: float) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < bound else (low, middle)
    return low


@piece
def _extend_frontier(frontier: _Frontier, n_slots: int, graph: _Graph, region: int, members: np.ndarray) -> int:
    first = n_slots
    for entry in range(graph.starts[region], graph.starts[region + 1]):
        if not members[graph.others[entry]]:
            frontier.tree[len(frontier.tree) // 2 + n_slots], frontier.entries[n_slots] = graph.weights[entry], entry
            n_slots += 1
    sum_tree_refresh(frontier.tree, first, n_slots - 1)
    return n_slots


@piece
def _draw_edge(frontier: _Frontier, graph: _Graph, members: np.ndarray, state: np.ndarray) -> int:
    """Return the entry of an edge out of the proposal, with a probability proportional to its weight, or -1."""
    while frontier.tree[1] > 0:
        slot = sum_tree_sample(frontier.tree, uniform(state))
        frontier.tree[len(frontier.tree) // 2 + slot] = 0
        sum_tree_refresh(frontier.tree, slot, slot)
        if not members[graph.others[frontier.entries[slot]]]:
            return frontier.entries[slot]
    return -1


@piece
def _add_boxes(boxes: np.ndarray, regions: Regions, region: int) -> int:
    """Extend a tube's boxes by a supervoxel's. Return the number of frames that this covers for the first time."""
    n_new = 0
    for row in range(regions.starts[region], regions.starts[region + 1]):
        frame = regions.first[region] + row - regions.starts[region]
        n_new += boxes[frame, 2] == 0 and regions.areas[row] > 0
        grow_box(boxes, frame, regions.boxes, row)
    return n_new


@kernel
def _grow(
    graph: _Graph,
    regions: Regions,
    growth: Growth,
    frontier: _Frontier,
    keys: np.ndarray,
    chosen: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Grow a proposal from each random key, into ``chosen`` (n, n_supervoxels) and ``boxes`` (n, n_frames, 4)."""
    for proposal in range(len(keys)):
        state, inside, tube = keys[proposal:], chosen[proposal], boxes[proposal]
        state[0] = scramble(state[0])
        region = _count_below(graph.seeds, uniform(state) * graph.seeds[-1])
        threshold, volume, n_covered, n_slots = uniform(state), 0.0, 0, 0
        while True:
            inside[region] = True
            volume += regions.volumes[region]
            n_covered += _add_boxes(tube, regions, region)
            n_slots = _extend_frontier(frontier, n_slots, graph, region, inside)
            entry = _draw_edge(frontier, graph, inside, state)
            if entry < 0:
                break
            region = np.int64(graph.others[entry])
            if n_covered == growth.n_frames or not growth.full_duration:
                stop = (1 - graph.weights[entry] + _count_below(growth.sizes, volume) / len(growth.sizes)) / 2
                too_large = volume + regions.volumes[region] > growth.largest
                if too_large or (threshold if growth.draw_once else uniform(state)) < stop:
                    break
        for slot in range(n_slots):
            frontier.tree[len(frontier.tree) // 2 + slot] = 0
        sum_tree_refresh(frontier.tree, np.int64(0), n_slots - 1)


@kernel
def _add_superpixels(starts: np.ndarray, parts: np.ndarray, chosen: np.ndarray, members: np.ndarray) -> None:
    """Supervoxel r is made of the superpixels ``parts[starts[r]:starts[r + 1]]``."""
    for proposal in range(len(chosen)):
        for region in range(chosen.shape[1]):
            if chosen[proposal, region]:
                for entry in range(starts[region], starts[region + 1]):
                    set_bit(members[proposal], parts[entry])


def unseen_rows(boxes: np.ndarray, seen: set[bytes]) -> list[int]:
    """Return the rows of those tubes' boxes that are not in ``seen`` or in an earlier row, and add them to it."""
    rows = []
    for row, key in enumerate(map(np.ndarray.tobytes, boxes)):
        if key not in seen:
            seen.add(key)
            rows.append(row)
    return rows


class PrimSampler:
    """Draws proposals from one level.

    ``seed_weights`` makes some supervoxels likelier to start from. By default all are equally likely.
    """

    def __init__(
        self, level: Level, probabilities: np.ndarray, growth: Growth, seed_weights: np.ndarray | None = None
    ) -> None:
        count = len(level.regions.first)
        starts, others, indices = adjacency(level.pairs, count)
        seeds = np.cumsum(np.ones(count) if seed_weights is None else seed_weights, dtype=float)
        weights = probabilities.clip(_LEAST_WEIGHT, 1).astype(np.float32)[indices]
        labels = level.regions.labels
        ownership = np.column_stack([labels, np.arange(len(labels), dtype=np.int32)])
        part_starts, parts, _ = adjacency(ownership, count, (0, 1))
        self._graph, self._parts = _Graph(starts, others, weights, seeds), (part_starts, parts.view(np.uint32))
        self._regions, self._growth = level.regions, growth

    def sample(
        self, rng: np.random.Generator, count: int, seen: set[bytes] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the superpixels of ``count`` proposals as packed bits, and their boxes (count, n_frames, 4) or NaN.

        With ``seen``, only those are returned whose boxes are not yet in that set, and they are added to it.
        """
        keys = rng.integers(2**64, size=count, dtype=np.uint64)
        chosen, boxes = np.zeros((count, len(self._regions.first)), bool), empty_boxes(count, self._growth.n_frames)
        n_slots = 1 << max(1, len(self._graph.others) // 2).bit_length()
        frontier = _Frontier(np.zeros(2 * n_slots), np.empty(n_slots, np.int64))
        _grow(self._graph, self._regions, self._growth, frontier, keys, chosen, boxes)
        if seen is not None:
            rows = unseen_rows(boxes, seen)
            chosen, boxes = chosen[rows], boxes[rows]
        members = np.zeros((len(chosen), (len(self._regions.labels) + 7) // 8), np.uint8)
        _add_superpixels(*self._parts, chosen, members)
        found = boxes.astype(np.float32)
        found[boxes[..., 2] == 0] = np.nan
        return members, found
