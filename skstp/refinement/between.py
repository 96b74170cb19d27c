"""Carry outlines from keyframes to the frames between them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from skstp.refinement import outlines

_NOISE = 3  # in grey levels
_N_COLOURS = 16**3
_SURROUND = np.ones((21, 21), np.uint8)  # around a mask, on the square
_COLOUR_WEIGHT, _MOST_COLOUR = 0.7, 3  # of the log odds that a colour is the object's, which never beat a sure logit


class Keyframe(NamedTuple):
    frame: int
    image: np.ndarray
    outlines: dict[int, np.ndarray]  # by the tube's row


class _View(NamedTuple):
    """A keyframe as seen from another frame."""

    places: np.ndarray
    weights: np.ndarray
    colours: np.ndarray  # of its own square


def _colours(square: np.ndarray) -> np.ndarray:
    levels = (square >> 4).astype(np.uint16)
    return levels[..., 0] << 8 | levels[..., 1] << 4 | levels[..., 2]


def _count_colours(colours: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Return the histograms of a mask's surround and of the mask: (2, n_colours)."""
    inside = outline > 0
    is_near = cv2.dilate(inside.view(np.uint8), _SURROUND).view(bool)
    return np.array([np.bincount(colours[part], minlength=_N_COLOURS) for part in (is_near & ~inside, inside)])


class Between:
    """A frame, and the flow from it to the keyframes around it, which is found when a tube first needs it."""

    def __init__(self, frame: int, image: np.ndarray, ends: Sequence[Keyframe]) -> None:
        self._frame, self._image, self._ends, self._square = frame, image, ends, outlines.to_square(image)
        self._colours, self._views = _colours(self._square), dict[int, _View]()

    def _view(self, end: Keyframe) -> _View:
        if end.frame not in self._views:
            places, square = outlines.correspondence(self._image, end.image), outlines.to_square(end.image)
            error = cv2.absdiff(outlines.warp(square, places), self._square).mean(axis=2, dtype=np.float32)
            # Where the flow is wrong, or leads to what was hidden, the colours do not match.
            weights = (cv2.GaussianBlur(error, (0, 0), 1.5) + _NOISE) ** -3 / abs(self._frame - end.frame)
            self._views[end.frame] = _View(places, weights, _colours(square))
        return self._views[end.frame]

    def _sources(self, row: int) -> list[tuple[np.ndarray, _View]]:
        return [(end.outlines[row], self._view(end)) for end in self._ends if row in end.outlines]

    def agreement(self, row: int) -> float:
        """Return the overlap of a tube's outlines from the two keyframes, or 0 if it is not in both."""
        carried = [outlines.warp(outline, view.places) for outline, view in self._sources(row)]
        return outlines.overlap(*carried) if len(carried) == 2 else 0

    def _blend(self, row: int) -> np.ndarray:
        sources = self._sources(row)
        total = sum(outlines.warp(outline, view.places) * view.weights for outline, view in sources)
        counts = np.sum([_count_colours(view.colours, outline) for outline, view in sources], axis=0) + 2
        odds = np.log(counts[1] / counts[0], dtype=np.float32).clip(-_MOST_COLOUR, _MOST_COLOUR)
        by_colour = cv2.GaussianBlur(odds.take(self._colours), (0, 0), 0.8)
        return total / sum(view.weights for _, view in sources) + _COLOUR_WEIGHT * by_colour

    def outline(self, rows: Sequence[int]) -> Keyframe:
        """Return these tubes' outlines: a blend of the keyframes', in which colour decides what that leaves open."""
        return Keyframe(self._frame, self._image, {row: self._blend(row) for row in rows})
