"""The given boxes and masks: what of them can be followed, and putting them back into the result."""

from dataclasses import replace

import numpy as np

from skstp.masks import TubeMask
from skstp.masks.piecewise import Piece, PiecewiseMask, pieces_of
from skstp.proposals.following.blending import Keyframes
from skstp.superpixels import scale_boxes
from skstp.tubes import Tubes, clip_boxes


class Given:
    """The objects to follow. Frames count from the first of the tubes, and boxes are cut to the frame.

    Parameters
    ----------
    tubes : Tubes
    frame_shape, working_shape : (int, int)
        The height and width of the input, and of the footage.
    extend : bool
        Whether an object is followed before its first given frame and after its last.

    Attributes
    ----------
    keyframes : list of Keyframes
    ends : array of shape (n_objects, 2)
        The first and the last frame to which each object may be followed.
    """

    def __init__(
        self, tubes: Tubes, frame_shape: tuple[int, int], working_shape: tuple[int, ...], extend: bool
    ) -> None:
        self.frame_shape, self._working_shape = frame_shape, working_shape
        boxes = clip_boxes(tubes.boxes, frame_shape)
        self._tubes = replace(tubes, boxes=boxes, frame_shape=frame_shape, start=0, stride=1, video=None)
        self._present = self._tubes.present
        self.keyframes = [
            Keyframes.of(np.flatnonzero(present), scale_boxes(own[present], frame_shape, working_shape))
            for present, own in zip(self._present, boxes, strict=True)
        ]
        spans = [keys.frames[[0, -1]] if len(keys.frames) else (-1, -1) for keys in self.keyframes]
        self._spans = np.array(spans).reshape(-1, 2)
        self.ends = self._spans + ([-np.inf, np.inf] if extend else 0)

    def is_in(self, frames: range) -> np.ndarray:
        """Return which objects are given in any of these frames."""
        return np.count_nonzero(self._present[:, frames.start : frames.stop], axis=1) > 0

    def is_around(self, frames: range) -> np.ndarray:
        """Return which objects are given both before and after these frames."""
        return (self._spans[:, 0] < frames.start) & (self._spans[:, 1] >= frames.stop)

    def reaches(self, frames: range) -> bool:
        """Return whether anything is given in these frames or later, so that a backward pass may come to them."""
        return bool((self._spans[:, 1] >= frames.start).any())

    def part(self, rows: np.ndarray, frames: range) -> Tubes:
        return self._tubes.reindex(frames)[rows]

    def to_input(self, boxes: np.ndarray) -> np.ndarray:
        """Scale boxes from working pixels to those of the input, and cut them to the frame."""
        return clip_boxes(scale_boxes(boxes, self._working_shape, self.frame_shape), self.frame_shape)


def _overlaid(found: TubeMask, given: TubeMask, is_given: np.ndarray, shape: tuple[int, int]) -> PiecewiseMask:
    """Return the mask that is ``given`` in some frames, and ``found`` in the others."""
    edges = np.flatnonzero(np.diff(is_given, prepend=~is_given[0], append=~is_given[-1]))
    pieces = []
    for mask, wanted in ((found, False), (given, True)):
        for piece in pieces_of(mask, len(is_given)):
            inner = edges[np.searchsorted(edges, piece.first, "right") : np.searchsorted(edges, piece.stop)].tolist()
            spans = zip([piece.first, *inner], [*inner, piece.stop], strict=True)
            pieces += [Piece(*span, piece.origin, piece.mask) for span in spans if is_given[span[0]] == wanted]
    return PiecewiseMask(sorted(pieces, key=lambda piece: piece.first), shape)


def with_given(found: Tubes, given: Tubes) -> Tubes:
    """Return followed tubes with exactly what was given of them, which is on the same frames."""
    present, masks = given.present, list(found.masks or ())
    for row, mask in enumerate(given.masks or ()):
        has_mask = present[row].copy()
        has_mask[has_mask] = [given.frame_mask(row, frame).any() for frame in np.flatnonzero(has_mask).tolist()]
        if has_mask.any():
            masks[row] = _overlaid(masks[row], mask, has_mask, found.frame_shape or (0, 0))
    confidence = np.where(present, 1, found.confidence)
    return replace(
        found,
        boxes=np.where(present[..., None], given.boxes, found.boxes),
        scores=np.nansum(confidence, axis=1) / (present | found.present).sum(axis=1).clip(1),
        masks=tuple(masks),
        names=given.names,
        ids=given.ids,
        occluded=np.where(present, given.occluded, found.occluded),
        confidence=confidence,
        primary=np.ones(len(found), bool),
    )
