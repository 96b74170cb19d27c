"""Where the new masks of a video's tubes are gathered, out of memory."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skstp.masks import TubeMask
from skstp.masks.packing import MaskStore, StoredMask, pack_runs
from skstp.masks.piecewise import Piece, PiecewiseMask
from skstp.masks.runs import NO_RUNS, to_runs
from skstp.refinement import outlines
from skstp.refinement.between import Keyframe
from skstp.tubes import Tubes, blank_boxes, box_of

_BLOCK = 96  # frames whose masks are stored together


class Drawn(NamedTuple):
    """A tube's mask in one frame, and the box around it."""

    row: int
    frame: int
    runs: np.ndarray
    box: np.ndarray


def draw(keyframe: Keyframe) -> list[Drawn]:
    """Return the masks of a frame's outlines."""
    masks = ((row, outlines.draw(each, keyframe.image.shape)) for row, each in keyframe.outlines.items())
    return [Drawn(row, keyframe.frame, to_runs(mask), box_of(mask)) for row, mask in masks]


@dataclass(frozen=True, eq=False, repr=False)
class _EitherMask:
    is_new: np.ndarray
    new: TubeMask
    old: TubeMask

    def __getitem__(self, frame: int) -> np.ndarray:
        return (self.new if self.is_new[frame] else self.old)[frame]


class Canvas:
    """Takes masks in about the order of time, or its reverse. ``boxes`` are those around them, or NaN."""

    def __init__(self, tubes: Tubes, frame_shape: tuple[int, int]) -> None:
        self.boxes = blank_boxes(len(tubes), tubes.n_frames)
        self._tubes, self._shape, self._store = tubes, frame_shape, MaskStore()
        self._open: dict[int, list[Drawn]] = defaultdict(list)
        self._pieces: dict[int, list[Piece]] = defaultdict(list)

    def add(self, masks: Iterable[Drawn]) -> None:
        for each in masks:
            self.boxes[each.row, each.frame] = each.box
            self._open[block := each.frame // _BLOCK].append(each)
            for far in [other for other in self._open if abs(other - block) > 1]:
                self._close(far)

    def _close(self, block: int) -> None:
        runs: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        for each in self._open.pop(block):
            runs[each.row][each.frame] = each.runs
        frames = range(self._tubes.n_frames)[block * _BLOCK :][:_BLOCK]
        slot = self._store.put(pack_runs([[own.get(t, NO_RUNS) for t in frames] for own in runs.values()], self._shape))
        for place, (row, own) in enumerate(runs.items()):
            self._pieces[row].append(Piece(min(own), max(own) + 1, frames.start, StoredMask(self._store, slot, place)))

    def masks(self, is_new: np.ndarray) -> tuple[TubeMask, ...]:
        """Return each tube's mask: the new one where ``is_new`` (n_tubes, n_frames) says so, and elsewhere its own."""
        for block in list(self._open):
            self._close(block)
        found: list[TubeMask] = []
        for row, old in enumerate(self._tubes.masks or [PiecewiseMask([], self._shape)] * len(self._tubes)):
            new = PiecewiseMask(sorted(self._pieces[row], key=lambda piece: piece.first), self._shape)
            found.append(_EitherMask(is_new[row], new, old) if is_new[row].any() else old)
        return tuple(found)
