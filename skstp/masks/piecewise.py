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

    def __getitem__(self, frame: int) -> np.ndarray:
        index = bisect_right(self.pieces, frame, key=lambda piece: piece.first) - 1
        if index < 0 or frame >= (piece := self.pieces[index]).stop:
            return np.zeros(self.frame_shape, bool)
        return piece.mask[frame - piece.origin]


def pieces_of(mask: TubeMask, n_frames: int, shift: int = 0) -> list[Piece]:
    """Return the pieces of any mask, ``shift`` frames later."""
    pieces = mask.pieces if isinstance(mask, PiecewiseMask) else [Piece(0, n_frames, 0, mask)]
    return [Piece(first + shift, stop + shift, origin + shift, part) for first, stop, origin, part in pieces]


@dataclass(frozen=True, eq=False, repr=False)
class _StridedMask:
    """A mask whose frame ``t`` is frame ``frames[t]`` of another."""

    mask: TubeMask
    frames: range

    def __getitem__(self, frame: int) -> np.ndarray:
        return self.mask[self.frames[frame]]


def take_frames(pieces: Sequence[Piece], frames: range) -> list[Piece]:
    """Return the pieces of the mask whose frame ``t`` is frame ``frames[t]`` of these pieces."""
    taken = []
    for piece in pieces:
        first, stop = bisect_left(frames, piece.first), bisect_left(frames, piece.stop)
        own = range(frames.start - piece.origin, frames.stop - piece.origin, frames.step)[first:stop]
        if own and own.step == 1:
            taken.append(Piece(first, stop, first - own.start, piece.mask))
        elif own:
            taken.append(Piece(first, stop, first, _StridedMask(piece.mask, own)))
    return taken
