"""HOTA (Luiten et al., IJCV 2021) and IDF1 (Ristani et al., ECCV Workshops 2016), of one tube for each object."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from skstp.metrics.pairing import NOTHING_ANNOTATED, Pair, pair_videos
from skstp.tubes import box_iou

HOTA_THRESHOLDS = np.arange(1, 20) / 20
IDF1_THRESHOLD = 0.5
_ROUNDING = 1e-12  # An overlap that equals a threshold passes it.


class TrackingScores(NamedTuple):
    """How well tubes track objects. Each measure is from 0 to 1.

    Attributes
    ----------
    hota
        The geometric mean of the next two. All three are means over the thresholds 0.05 to 0.95 of the IoU.
    deta
        Detection accuracy: the boxes that are matched, over those that are matched, missed or false.
    assa
        Association accuracy: for the average match, the frames in which its object and its tube are matched, over
        the boxes of either.
    idf1
        The F1 score of boxes at an IoU of 0.5, when each object has at most one tube for the whole video.
    """

    hota: float
    deta: float
    assa: float
    idf1: float


class TrackingCounts(NamedTuple):
    """What the measures need of a video. The counts of several videos add up."""

    n_true: int = 0
    n_found: int = 0
    matches: np.ndarray = np.zeros(len(HOTA_THRESHOLDS))  # for each of HOTA's thresholds
    association: np.ndarray = np.zeros(len(HOTA_THRESHOLDS))  # summed over those matches
    identity_matches: int = 0

    def plus(self, other: TrackingCounts) -> TrackingCounts:
        return TrackingCounts(*map(add, self, other, strict=True))

    def scores(self) -> TrackingScores:
        if not self.n_true:
            raise ValueError(NOTHING_ANNOTATED)
        n_boxes = self.n_true + self.n_found
        detection, association = self.matches / (n_boxes - self.matches), self.association / self.matches.clip(1)
        scores = np.sqrt(detection * association), detection, association, 2 * self.identity_matches / n_boxes
        return TrackingScores(*(float(np.mean(score)) for score in scores))


def _frame_overlaps(video: Pair) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield for each frame the objects that are in it, the tubes that are in it, and the IoU of their boxes."""
    for true, found in zip(video.truth.boxes.swapaxes(0, 1), video.tubes.boxes.swapaxes(0, 1), strict=True):
        objects, tubes = np.flatnonzero(~np.isnan(true[:, 0])), np.flatnonzero(~np.isnan(found[:, 0]))
        if objects.size and tubes.size:
            yield objects, tubes, box_iou(true[objects, None].astype(float), found[tubes].astype(float))


def _hota_matches(video: Pair, alignment: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Match the boxes of each frame, and return each match's flat index into ``alignment``, and its IoU."""
    indices, overlaps = [np.empty(0, int)], [np.empty(0)]
    for objects, tubes, iou in _frame_overlaps(video):
        rows, columns = linear_sum_assignment(alignment[np.ix_(objects, tubes)] * iou, maximize=True)
        indices.append(np.ravel_multi_index((objects[rows], tubes[columns]), alignment.shape))
        overlaps.append(iou[rows, columns])
    return np.concatenate(indices), np.concatenate(overlaps)


def _count(video: Pair) -> TrackingCounts:
    true_lengths, found_lengths = video.truth.present.sum(axis=1), video.tubes.present.sum(axis=1)
    lengths = true_lengths[:, None] + found_lengths
    shared, n_close = np.zeros(lengths.shape), np.zeros(lengths.shape, int)
    for objects, tubes, iou in _frame_overlaps(video):
        # A box that overlaps several on the other side counts for each only in part.
        rivals = iou.sum(axis=0) + iou.sum(axis=1, keepdims=True) - iou
        shared[np.ix_(objects, tubes)] += iou / rivals.clip(_ROUNDING)
        n_close[np.ix_(objects, tubes)] += iou >= IDF1_THRESHOLD - _ROUNDING

    indices, overlaps = _hota_matches(video, shared / (lengths - shared).clip(1))
    matches, association = np.zeros((2, len(HOTA_THRESHOLDS)))
    for step, threshold in enumerate(HOTA_THRESHOLDS):
        matched, n_frames = np.unique(indices[overlaps >= threshold - _ROUNDING], return_counts=True)
        matches[step], association[step] = n_frames.sum(), np.sum(n_frames**2 / (lengths.flat[matched] - n_frames))
    identity_matches = n_close[linear_sum_assignment(n_close, maximize=True)].sum()
    return TrackingCounts(true_lengths.sum(), found_lengths.sum(), matches, association, identity_matches)


def tracking_counts(y_true: Any, y_pred: Any, n_proposals: int | None = None) -> TrackingCounts:
    """Return the counts of all videos together. The arguments are those of `tracking_scores`."""
    return reduce(TrackingCounts.plus, map(_count, pair_videos(y_true, y_pred, n_proposals)), TrackingCounts())


def tracking_scores(y_true: Any, y_pred: Any, n_proposals: int | None = None) -> TrackingScores:
    """Return HOTA, its two factors, and IDF1, over the boxes of all videos together, as TrackEval combines them.

    Every box of a tube that matches no object is false. So score one tube for each object, as ``n_proposals="auto"``
    gives, against truth that has every object in each of its ``observed`` frames.

    Parameters
    ----------
    y_true, y_pred : sequence
        One `Tubes`, or array of shape (n, n_frames, 4), per video. A video may have no objects, or no tubes.
    n_proposals : int, optional
        Use only this many of the first tubes. By default, all.

    Examples
    --------
    An object whose two frames go to two tubes is detected fully, and associated by half:

    >>> box, none = [0, 0, 4, 4], [np.nan] * 4
    >>> tracking_scores([[box, box]], [[[box, none], [none, box]]])[1:]
    (1.0, 0.5, 0.5)
    """
    return tracking_counts(y_true, y_pred, n_proposals).scores()


def hota(y_true: Any, y_pred: Any, n_proposals: int | None = None) -> float:
    """Return the HOTA of `tracking_scores`."""
    return tracking_scores(y_true, y_pred, n_proposals).hota


def idf1(y_true: Any, y_pred: Any, n_proposals: int | None = None) -> float:
    """Return the IDF1 of `tracking_scores`."""
    return tracking_scores(y_true, y_pred, n_proposals).idf1
