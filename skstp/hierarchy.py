"""A hierarchy of supervoxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skstp.runtime.jit import kernel
from skstp.superpixels import Superpixels
from skstp.tubes import Tubes, check_truth

if TYPE_CHECKING:
    from skstp.io.video import Video
    from skstp.pixels.analysis import Analysis
    from skstp.pixels.frame import PixelSettings


@kernel
def _highest_ancestors(parents: np.ndarray, altitudes: np.ndarray, ceiling: float) -> np.ndarray:
    """Return each node's highest ancestor, itself included, whose altitude is at most ``ceiling``."""
    ancestors = np.arange(len(parents))
    for node in range(len(parents) - 2, -1, -1):
        if altitudes[parents[node]] <= ceiling:
            ancestors[node] = ancestors[parents[node]]
    return ancestors


@kernel
def _add_to_parents(parents: np.ndarray, sums: np.ndarray) -> None:
    for node in range(len(parents) - 1):
        for column in range(sums.shape[1]):
            sums[parents[node], column] += sums[node, column]


class Tree(NamedTuple):
    """A tree as two arrays. The leaves come first, a parent after its children, and the root, its own parent, last.

    Leaves have the altitude 0, and altitudes never decrease from one node to the next. Each distinct altitude is
    a level: the highest nodes that do not exceed it.
    """

    parents: np.ndarray
    altitudes: np.ndarray

    @property
    def n_leaves(self) -> int:
        return int(self.parents[:-1].min(initial=len(self.parents)))

    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the altitude and the number of supervoxels of each level, finest first."""
        n_children = np.bincount(self.parents[:-1], minlength=len(self.parents))
        last = np.flatnonzero(np.append(self.altitudes[1:] != self.altitudes[:-1], True))
        return self.altitudes[last], np.cumsum(1 - n_children)[last]

    def cut(self, n_supervoxels: int | None = None) -> np.ndarray:
        """Return each leaf's node in the finest level with at most that many supervoxels."""
        altitudes, counts = self.levels()
        ceiling = altitudes[0 if n_supervoxels is None else np.argmax(counts <= n_supervoxels)]
        return _highest_ancestors(self.parents, self.altitudes, float(ceiling))[: self.n_leaves]

    def accumulate(self, values: np.ndarray) -> np.ndarray:
        """Sum ``values`` (n_leaves, ...) over the leaves of each node, into a float64 array (n_nodes, ...)."""
        sums = np.zeros((len(self.parents), *values.shape[1:]))
        sums[: len(values)] = values
        _add_to_parents(self.parents, sums.reshape(len(sums), -1))
        return sums


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested supervoxels of one video: a tree whose leaves are superpixels.

    Attributes
    ----------
    superpixels : Superpixels
        The leaves.
    parents : int32 array of shape (n_nodes,)
        The leaves come first, a parent after its children, and the root, its own parent, last.
    altitudes : float64 array of shape (n_nodes,)
        They start at 0 and never decrease. Each distinct value is a level.
    video : Video or None
        A lazy handle on the frames.
    source_levels : int array of shape (n_supervoxels,) or None
        Only in a slice: for each of its labels, the level that it came from (0 is the finest).
    other_trees : tuple of Tree
        The trees of further linkages over the same leaves, which only feed proposals.
    analysis : Analysis or None
        The statistics of the leaves, if they have been measured.
    memory : str or None
        The folder in which later passes over the pixels are cached.
    pixel_settings : PixelSettings or None
        How to measure the leaves if ``analysis`` is None. By default, with the built-in flow and edges.
    shrunk_video : Video or None
        The same frames at ``detail_shape``, if they are in memory, which spares a later pass the decoding.
    detail_shape : (int, int) or None
        The height and width at which later steps work on pixels. By default, those of the superpixels' maps.
    """

    superpixels: Superpixels
    parents: np.ndarray
    altitudes: np.ndarray
    video: "Video | None" = None
    source_levels: np.ndarray | None = None
    other_trees: tuple[Tree, ...] = ()
    analysis: "Analysis | None" = None
    memory: str | None = None
    pixel_settings: "PixelSettings | None" = None
    shrunk_video: "Video | None" = None
    detail_shape: tuple[int, int] | None = None

    @property
    def detail(self) -> tuple["Video | None", tuple[int, int]]:
        """The quickest handle on the frames for a step that works on pixels, and the shape to shrink them to."""
        return self.shrunk_video or self.video, self.detail_shape or self.superpixels.maps.shape[1:]

    @property
    def tree(self) -> Tree:
        return Tree(self.parents, self.altitudes)

    @property
    def name(self) -> str:
        """What messages call the video."""
        return self.video.name if self.video is not None else "a hierarchy with no video"

    @property
    def n_frames(self) -> int:
        return self.superpixels.n_frames

    @property
    def is_slice(self) -> bool:
        return self.source_levels is not None

    @property
    def counts(self) -> np.ndarray:
        """The number of supervoxels in each level, finest first."""
        return self.tree.levels()[1][: 1 if self.is_slice else None]

    def cut(self, n_supervoxels: int | None = None) -> np.ndarray:
        """Return each superpixel's label in the level that `labels` would draw."""
        if n_supervoxels is not None and not (isinstance(n_supervoxels, Integral) and n_supervoxels >= 1):
            raise ValueError(f"n_supervoxels must be None or an integer of at least 1; got {n_supervoxels!r}.")
        nodes = self.tree.cut(None if self.is_slice else n_supervoxels)
        return number_from_zero(nodes)

    def labels(self, n_supervoxels: int | None = None) -> np.ndarray:
        """Return the finest level with at most ``n_supervoxels``. A slice has only one level, and returns that.

        Returns
        -------
        int32 array of shape (n_frames, height, width)
            Labels from 0, at the resolution of the input.
        """
        return self.superpixels.paint(self.cut(n_supervoxels))

    def __repr__(self) -> str:
        kind = "a slice of" if self.is_slice else f"{len(self.counts)} levels, up to"
        height, width = self.superpixels.frame_shape
        return f"Hierarchy({kind} {self.counts[0]} supervoxels, {self.n_frames} frames of {width}x{height})"


def cuts_for_proposals(hierarchy: Hierarchy, counts: Sequence[int]) -> list[np.ndarray]:
    """Return each superpixel's label in each of the levels that stand for ``counts``, in each linkage's tree.

    A count stands for the finest level with at most that many supervoxels. An imported hierarchy may have no level
    near it: if that one has under half as many, the next finer level is used too. The root, which makes only one
    tube, is used only if it is asked for or is the only level. No level is used twice, and a slice gives its one.
    """
    if hierarchy.is_slice:
        return [hierarchy.cut()]
    cuts = []
    for tree in (hierarchy.tree, *hierarchy.other_trees):
        available, chosen = tree.levels()[1], []
        for count in counts:
            level = int(np.argmax(available <= count))
            replaces_root = level > 0 and available[level] == 1 < count
            if not replaces_root:
                chosen.append(available[level])
            if replaces_root or (level > 0 and 2 * available[level] < count):
                chosen.append(available[level - 1])
        cuts += [number_from_zero(tree.cut(count)) for count in dict.fromkeys(chosen)]
    return cuts


def truth_of(hierarchies: Sequence[Hierarchy], y: Any) -> list[Tubes]:
    """Check ``y`` against the videos of hierarchies, and return it as one `Tubes` for each."""
    names, lengths = [each.name for each in hierarchies], [each.n_frames for each in hierarchies]
    return check_truth(y, names, lengths, [each.superpixels.frame_shape for each in hierarchies])


def number_from_zero(labels: np.ndarray) -> np.ndarray:
    """Renumber non-negative labels so that none is unused, keeping their order."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]
