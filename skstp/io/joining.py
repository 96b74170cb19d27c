"""Lay the tubes of several shots on one timeline."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from skstp.io.packing import Shelf, ShelvedMask, pack_masks
from skstp.masks import TubeMask
from skstp.tubes import Tubes

MAX_BOXES = 100_000_000


def blank_boxes(n_tubes: int, n_frames: int) -> np.ndarray:
    """Return boxes that are all NaN, unless there would be too many."""
    if max(n_tubes, 1) * n_frames > MAX_BOXES:
        raise ValueError(
            f"{n_tubes} tubes over {n_frames} frames are past the limit of {MAX_BOXES:,} boxes in one Tubes. "
            "Check the frame numbers, or go shot by shot with skstp.propose_shots or skstp.io.read_shots."
        )
    return np.full((n_tubes, n_frames, 4), np.nan, np.float32)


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


def frame_shape_of(tubes: Tubes) -> tuple[int, int] | None:
    """Return the height and width of the frames, from wherever the tubes know it."""
    if tubes.frame_shape is None and tubes.masks:
        return tubes.masks[0][0].shape
    return tubes.frame_shape or (tubes.video.frame_shape if tubes.video else None)


def _shelve(tubes: Tubes, shelf: Shelf) -> Tubes:
    """Move the masks of tubes out of memory, unless they are in pieces, which already are."""
    if not tubes.masks or isinstance(tubes.masks[0], PiecewiseMask):
        return tubes
    slot = shelf.put(pack_masks(tubes.masks, range(tubes.n_frames)))
    return replace(tubes, masks=tuple(ShelvedMask(shelf, slot, row) for row in range(len(tubes))))


def keep_small(shots: Iterator[Tubes]) -> list[Tubes]:
    """Collect shots. If there are several, their masks leave memory as they come."""
    first_two, shelf = list(islice(shots, 2)), Shelf()
    return first_two if len(first_two) < 2 else [_shelve(shot, shelf) for shot in chain(first_two, shots)]


def join_shots(shots: Sequence[Tubes]) -> Tubes:
    """Return the tubes of all shots, each NaN outside its own."""
    if len(shots) < 2:
        return shots[0] if shots else Tubes(blank_boxes(0, 0))
    start, stride, shape = min(shot.start for shot in shots), shots[0].stride, frame_shape_of(shots[0])
    if any(shot.stride != stride or (shot.start - start) % stride for shot in shots):
        raise ValueError("The shots are on different grids of frames. Take them one by one with skstp.io.read_shots.")
    placed = [(shot, (shot.start - start) // stride) for shot in shots]
    boxes = blank_boxes(sum(map(len, shots)), max(first + shot.n_frames for shot, first in placed))
    row = 0
    for shot, first in placed:
        boxes[row : row + len(shot), first : first + shot.n_frames] = shot.boxes
        row += len(shot)
    masks = names = None
    if shape and all(shot.masks is not None for shot in shots):
        masks = [
            PiecewiseMask(pieces_of(mask, shot.n_frames, first), shape)
            for shot, first in placed
            for mask in shot.masks or ()
        ]
    if any(shot.names for shot in shots):
        names = [name for shot in shots for name in shot.names or [""] * len(shot)]
    scores = np.concatenate([shot.scores for shot in shots])
    return Tubes(boxes, scores, masks=masks, names=names, frame_shape=shape, start=start, stride=stride)
