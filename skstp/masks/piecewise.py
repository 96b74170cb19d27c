"""Masks made of stretches of other masks, which is how tubes are cut and joined without drawing them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skstp.masks.lazy import TubeMask


class Piece(NamedTuple):
    """Frames ``first`` to ``stop`` of a timeline come from ``mask``, whose own frame 0 lies at ``origin``."""

    first: int
    stop: int
    origin: int
    mask: TubeMask


@dataclass(frozen=True, eq=False, repr=False)
class PiecewiseMask:
    """A tube's mask in pieces, in the order of time. It is empty between them."""

    pieces: Sequence[Piece]
    frame_shape: tuple[int, int]

    def piece_at(self, frame: int) -> Piece | None:
        index = bisect_right(self.pieces, frame, key=lambda piece: piece.first) - 1
        return self.pieces[index] if index >= 0 and frame < self.pieces[index].stop else None

    def __getitem__(self, frame: int) -> np.ndarray:
        if (piece := self.piece_at(frame)) is None:
            return np.zeros(self.frame_shape, bool)
        return piece.mask[frame - piece.origin]


def pieces_of(mask: TubeMask, n_frames: int, shift: int = 0) -> list[Piece]:
    """Return the pieces of any mask, ``shift`` frames later."""
    pieces = mask.pieces if isinstance(mask, PiecewiseMask) else [Piece(0, n_frames, 0, mask)]
    return [
        Piece(first + shift, stop + shift, origin + shift, part) for first, stop, origin, part in pieces if first < stop
    ]


@dataclass(frozen=True, eq=False, repr=False)
class _StridedMask:
    """A mask whose frame ``new[k]`` is frame ``old[k]`` of another, and whose other frames are empty."""

    mask: TubeMask
    old: range
    new: range
    frame_shape: tuple[int, int]

    def __getitem__(self, frame: int) -> np.ndarray:
        if (frame := int(frame)) not in self.new:
            return np.zeros(self.frame_shape, bool)
        return self.mask[self.old[self.new.index(frame)]]


def move_frames(pieces: Sequence[Piece], old: range, new: range, frame_shape: tuple[int, int]) -> PiecewiseMask:
    """Return the mask whose frame ``new[k]`` is frame ``old[k]`` of the pieces, and whose other frames are empty."""
    moved = []
    for piece in pieces:
        inside = slice(bisect_left(old, piece.first), bisect_left(old, piece.stop))
        own, there = range(old.start - piece.origin, old.stop - piece.origin, old.step)[inside], new[inside]
        if own and own.step == there.step == 1:
            moved.append(Piece(there[0], there[-1] + 1, there[0] - own[0], piece.mask))
        elif own:
            moved.append(Piece(there[0], there[-1] + 1, 0, _StridedMask(piece.mask, own, there, frame_shape)))
    return PiecewiseMask(moved, frame_shape)
