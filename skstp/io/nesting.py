"""From stacks of flat segmentations to trees, and back."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from skstp.hierarchy import Tree, number_from_zero
from skstp.superpixels import Superpixels

NESTINGS = ("fine-to-coarse", "coarse-to-fine")
MAX_SUPERPIXELS = 2**16  # in one frame: the maps are uint16


def _renumber(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _overlay(frame: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return a map of the pieces into which all levels cut one frame, and their labels (n_levels, n_pieces)."""
    flat = [labels.ravel() for labels in frame]
    # Sorting runs of equal pixels is many times cheaper than sorting pixels.
    opens_run = np.append(True, np.any([labels[1:] != labels[:-1] for labels in flat], axis=0))
    runs = np.array([labels[opens_run].astype(np.int64) for labels in flat])
    order = np.lexsort(runs)
    opens_piece = np.append(True, np.diff(runs[:, order]).any(axis=0))
    pieces = np.empty(len(order), np.int32)
    pieces[order] = np.cumsum(opens_piece) - 1
    return pieces[np.cumsum(opens_run) - 1].reshape(frame[0].shape), runs[:, order[opens_piece]]


def _move_coarse_boundaries(levels: list[np.ndarray], areas: np.ndarray) -> None:
    """Give each supervoxel, whole, to the one in the next level that holds most of it."""
    for fine, coarse in pairwise(range(len(levels))):
        overlap = sparse.csr_array((areas, (levels[fine], levels[coarse])))
        levels[coarse] = number_from_zero(overlap.argmax(axis=1)[levels[fine]])


def _split_fine_supervoxels(levels: list[np.ndarray]) -> None:
    """Cut each supervoxel along the boundaries of all coarser levels."""
    for coarse, fine in pairwise(reversed(range(len(levels)))):
        levels[fine] = _renumber(levels[fine] * (levels[coarse].max() + 1) + levels[coarse])


def nest(frames: Iterable[Sequence[np.ndarray]], nesting: str, name: str) -> tuple[Superpixels, Tree]:
    """Make a tree of segmentations that come in any order and need not be nested.

    Parameters
    ----------
    frames : iterable
        For each frame, the label image of each level.
    nesting : {"fine-to-coarse", "coarse-to-fine"}
        The end of the hierarchy whose boundaries are kept.
    name : str
        What messages call the hierarchy.
    """
    maps, tables = zip(*map(_overlay, frames), strict=True)
    areas = np.concatenate([np.bincount(pieces.ravel()) for pieces in maps])
    levels = [_renumber(labels) for labels in np.hstack(tables)]
    # Levels of equal count are ordered by their content, so that the order in which they came cannot matter.
    levels.sort(key=lambda labels: (-labels.max(), np.bincount(labels, areas).tobytes()))
    if nesting == "fine-to-coarse":
        _move_coarse_boundaries(levels, areas)
    else:
        _split_fine_supervoxels(levels)

    leaf_maps, leaves, start = np.empty((len(maps), *maps[0].shape), np.uint16), [], 0
    for frame, (pieces, table) in enumerate(zip(maps, tables, strict=True)):
        stop = start + table.shape[1]
        _, examples, leaf_of_piece = np.unique(levels[0][start:stop], return_index=True, return_inverse=True)
        if len(examples) > MAX_SUPERPIXELS:
            raise ValueError(
                f"{name}: frame {frame} has {len(examples)} segments, and the limit is {MAX_SUPERPIXELS}. "
                "Leave out the finest level, and check that the labels were stored without loss."
            )
        leaf_maps[frame] = leaf_of_piece[pieces]
        leaves.append(start + examples)
        start = stop
    offsets = np.cumsum([0, *map(len, leaves)], dtype=np.int64)
    examples = np.concatenate(leaves)
    return Superpixels(leaf_maps, offsets, maps[0].shape), stack_levels([labels[examples] for labels in levels])


def stack_levels(levels: Sequence[np.ndarray]) -> Tree:
    """Return the tree of nested labellings of the leaves, finest first, each numbered from 0.

    The first lies at altitude 0. A repeated level is kept once, and a root is added if the last is not one.
    """
    below = np.arange(len(levels[0]))
    parents: list[np.ndarray] = []
    altitudes = [np.zeros(len(below))]
    for labels in [*levels, np.zeros_like(below)]:
        if parents and labels.max() == below.max():
            continue
        links = np.empty(below.max() + 1, np.int64)
        links[below] = labels
        altitudes.append(np.full(labels.max() + 1, float(len(parents))))
        parents.append(links + sum(map(len, altitudes[:-1])))
        below = labels
    root = sum(map(len, parents))
    return Tree(np.concatenate([*parents, [root]]).astype(np.int32), np.concatenate(altitudes))


def spread_levels(counts: np.ndarray, n_levels: int) -> np.ndarray:
    """Return the indices of at most ``n_levels`` of the descending ``counts``, evenly spread on a log scale."""
    if len(counts) <= n_levels:
        return np.arange(len(counts))
    logs = np.log(counts)
    picks = np.array([np.abs(logs - goal).argmin() for goal in np.linspace(logs[0], logs[-1], n_levels)])
    # Where levels are sparse several goals meet in one: move those picks on to the levels that are still free.
    ranks = np.arange(n_levels)
    return np.minimum(np.maximum.accumulate(picks - ranks), len(counts) - n_levels) + ranks
