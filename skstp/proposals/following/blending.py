"""Make one box for each frame from the two passes and the given boxes, and say how far it can be trusted.

Between two given frames there are three estimates: each pass, corrected by how far it missed the given box at which it
arrived, and a curve through the given boxes. Each side of the box is their mean, weighted by inverse variance. All
differences and variances are in the box's own width or height.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skstp.proposals.following.passes import Trace
from skstp.tubes import box_iou

_MISS_WEIGHT = 4.6  # how much the square of a pass's miss adds to its variance
_LOST_SCALE = 55  # scales the variance of a pass that did not arrive
_TRUST_GAIN = 5  # the variance of a box that is wholly trusted falls by the exponential of this
_SMOOTHING = 0.45  # how far a side moves to the mean of those in the frames around it
_BEND = 0.87  # how much of a cubic's bend the curve takes
# The curve's variance grows with the bends at the given boxes, and with what both passes agree that it misses.
_CURVE_SCALE, _CURVE_POWER, _AGREEMENT_WEIGHT = 0.32, 1.5, 10
_MIN_BENDING, _PRIOR_BENDING = 4e-4, 0.075  # in squared sizes: of any curve, and of one through only two boxes
_MOST_CONFIDENCE = 0.99  # 1 marks the given frames
_LEAST_SIZE = 1.0  # working pixels


@dataclass(frozen=True, eq=False, repr=False)
class Keyframes:
    """The given frames of one object, and how the forward and the backward pass arrived there, once they have."""

    frames: np.ndarray  # (n,)
    boxes: np.ndarray  # (n, 4), in working pixels
    arrivals: np.ndarray  # (2, n, 4), or NaN
    variances: np.ndarray  # (2, n)

    @classmethod
    def of(cls, frames: np.ndarray, boxes: np.ndarray) -> Self:
        return cls(frames, boxes, np.full((2, *boxes.shape), np.nan), np.full((2, len(boxes)), np.nan))

    def __getitem__(self, key: slice) -> Self:
        return type(self)(self.frames[key], self.boxes[key], self.arrivals[:, key], self.variances[:, key])

    def among(self, frames: range, margin: int = 0) -> Self:
        """Return a view of those in some frames, and of ``margin`` more on either side."""
        first, stop = np.searchsorted(self.frames, [frames.start, frames.stop])
        return self[max(first - margin, 0) : stop + margin]


class Blend(NamedTuple):
    """One object in some frames."""

    boxes: np.ndarray  # (n_frames, 4), in working pixels; NaN where it is absent
    confidence: np.ndarray  # (n_frames,): the expected overlap of each box with the true one
    weights: np.ndarray  # (2, n_frames): the weight of each pass; the two sum to at most 1
    is_hidden: np.ndarray  # (n_frames,)


def _sizes(boxes: np.ndarray) -> np.ndarray:
    return np.tile(boxes[..., 2:] - boxes[..., :2], 2).clip(_LEAST_SIZE)


def _curve(keys: Keyframes, gaps: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the straight line through the given boxes, a cubic's offset from it, and the mean square of their bends.

    A frame lies the share ``along`` (n_frames, 1) of the way through the gap that follows the given frame ``gaps``.
    """
    lengths = np.diff(keys.frames)[:, None]
    turns = np.pad(np.diff(np.diff(keys.boxes, axis=0) / lengths, axis=0), ((1, 1), (0, 0)))
    line = keys.boxes[gaps] + along * (keys.boxes[gaps + 1] - keys.boxes[gaps])
    # A short gap says little of how a long one beside it bends, and a missing one says nothing.
    own, beside = lengths[gaps], np.pad(lengths, ((1, 1), (0, 0)))[[gaps, gaps + 2]]
    evidence = np.minimum(beside, own) / own
    bends = turns[[gaps, gaps + 1]] * evidence * own**2 / (beside + own) / _sizes(line)
    offset = -_BEND * along * (1 - along) * ((1 - along) * bends[0] + along * bends[1])
    return line, offset, (np.square(bends).sum(axis=0) + 0.05 * _PRIOR_BENDING) / (np.square(evidence).sum(0) + 0.05)


def _smoothed(trace: Trace, keys: Keyframes, frames: np.ndarray) -> np.ndarray:
    """Return the boxes of both passes, drawn towards those of the frames around, unless one of those is given."""
    boxes = np.where(np.isin(frames, keys.frames)[:, None], np.nan, trace.boxes)
    pulls = np.nan_to_num((boxes[:, 2:] + boxes[:, :-2]) / 2 - boxes[:, 1:-1])
    boxes[:, 1:-1] += _SMOOTHING * pulls
    return boxes


def _between(keys: Keyframes, frames: np.ndarray, trace: Trace) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the boxes in frames that lie between given ones, and the precisions of the passes and of the curve."""
    gaps = np.searchsorted(keys.frames, frames) - 1
    along = ((frames - keys.frames[gaps]) / np.diff(keys.frames)[gaps])[:, None]
    line, offset, bending = _curve(keys, gaps, along)
    sizes, ends = _sizes(line), np.array([gaps + 1, gaps])
    misses = (keys.arrivals[[[0], [1]], ends] - keys.boxes[ends]) / sizes
    so_far, whole = trace.variance[..., None], keys.variances[[[0], [1]], ends][..., None]
    # As in a Brownian bridge, a miss is put down to the frames in which the pass gathered its variance.
    share = np.where(np.isnan(misses), 0, so_far / whole.clip(1e-9)).clip(max=0.999)
    offsets = (trace.boxes - line) / sizes - share * np.nan_to_num(misses)
    bridged = share * (1 - share) * (whole + _MISS_WEIGHT * misses**2)
    variances = np.where(np.isnan(misses), _LOST_SCALE * so_far, bridged)
    precisions = np.where(np.isnan(offsets), 0, np.exp(_TRUST_GAIN * trace.trust[..., None]) / (variances + 1e-9))
    offsets = np.nan_to_num(offsets)
    agreed = np.bincount(gaps, (offsets[0] * offsets[1]).mean(axis=1))[gaps].clip(0) / np.bincount(gaps)[gaps]
    bending = bending + _AGREEMENT_WEIGHT * agreed[:, None] + _MIN_BENDING
    own = 1 / (_CURVE_SCALE * bending**_CURVE_POWER * along * (1 - along))
    mean = ((precisions * offsets).sum(axis=0) + own * offset) / (precisions.sum(axis=0) + own)
    # Opposite sides that follow different passes could meet, so the size stays among those of the estimates.
    estimates = np.array([offset, *np.where(precisions > 0, offsets, offset)])
    growths, growth = estimates[..., 2:] - estimates[..., :2], mean[:, 2:] - mean[:, :2]
    excess = (growth - growth.clip(growths.min(axis=0), growths.max(axis=0))) / 2
    return line + sizes * (mean + np.hstack([excess, -excess])), precisions, own


def blend(keys: Keyframes, frames: range, trace: Trace) -> Blend:
    """Return an object in some frames, given its keyframes in their shot and a trace with a row for each pass."""
    keys, numbers = keys.among(frames, margin=2), np.array(frames)
    trace = trace._replace(boxes=_smoothed(trace, keys, numbers))
    is_given, is_followed = np.isin(numbers, keys.frames), ~np.isnan(trace.boxes[..., 0])
    boxes, weights = np.fmax(*trace.boxes), is_followed.astype(float)  # beyond the given frames there is one pass
    variance = (weights * trace.variance).sum(axis=0)
    if (inner := (numbers > keys.frames[0]) & (numbers < keys.frames[-1]) & ~is_given).any():
        boxes[inner], precisions, own = _between(keys, numbers[inner], Trace(*(array[:, inner] for array in trace)))
        variance[inner] = (1 / (precisions.sum(axis=0) + own)).mean(axis=1)
        weights[:, inner] = precisions.mean(axis=2) / precisions.mean(axis=2).sum(axis=0).clip(1e-9)
        boxes[inner & trace.has_left.all(axis=0)] = np.nan
    middles, radii = (boxes[:, :2] + boxes[:, 2:]) / 2, _sizes(boxes)[:, :2] / 2
    boxes = np.hstack([middles - radii, middles + radii])
    boxes[is_given] = keys.among(frames).boxes
    is_hidden = ((weights * ~trace.is_hidden).sum(axis=0) < 0.5) & ~is_given
    weights *= box_iou(trace.boxes, boxes)
    # Logistic fits to the true overlaps.
    doubt = np.where(inner, 1.45 * variance**0.22 * np.exp(-0.78 * weights.sum(axis=0)), 3.9 * variance**0.57)
    return Blend(boxes, np.where(is_given, 1, (1 / (1 + doubt)).clip(max=_MOST_CONFIDENCE)), weights, is_hidden)
