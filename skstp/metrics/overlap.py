"""Three measures of how well each tube of a video matches each of its objects."""

from typing import Any

import numpy as np

from skstp.metrics.pairing import pair
from skstp.tubes import Tubes, box_iou


def _per_object(totals: np.ndarray, counts: np.ndarray, truth: Tubes) -> np.ndarray:
    """Divide, leaving NaN for the objects that are annotated in no frame."""
    annotated = truth.present.any(axis=1, keepdims=True)
    return np.divide(totals, counts, out=np.full(totals.shape, np.nan), where=annotated)


def _summed_iou(truth: Tubes, tubes: Tubes) -> np.ndarray:
    totals = np.zeros((len(truth), len(tubes)))
    for index, (boxes, seen) in enumerate(zip(truth.boxes, truth.present, strict=True)):
        totals[index] = box_iou(boxes[seen].astype(float), tubes.boxes[:, seen].astype(float)).sum(axis=1)
    return totals


def summed_mask_iou(truth: Tubes, tubes: Tubes, both_empty: float = 0) -> np.ndarray:
    """Return the IoU of masks, summed over the frames in which both have a box: (n_objects, n_tubes)."""
    totals, in_truth, in_tubes = np.zeros((len(truth), len(tubes))), truth.present, tubes.present
    for frame in np.flatnonzero(in_truth.any(axis=0)).tolist():
        objects = np.flatnonzero(in_truth[:, frame])
        # Packed into bits, the masks of a crowd are compared with a tube's in one short pass.
        targets = np.array([np.packbits(truth.frame_mask(index, frame)) for index in objects.tolist()])
        areas = np.bitwise_count(targets).sum(axis=1)
        for tube in np.flatnonzero(in_tubes[:, frame]).tolist():
            mask = np.packbits(tubes.frame_mask(tube, frame))
            used = np.flatnonzero(mask)
            shared = np.bitwise_count(targets[:, used] & mask[used]).sum(axis=1)
            union = areas + np.bitwise_count(mask[used]).sum() - shared
            totals[objects, tube] += np.where(union > 0, shared / union.clip(1), both_empty)
    return totals


def average_overlap(truth: Any, tubes: Any) -> np.ndarray:
    """Return the IoU of boxes, averaged over the frames in which the object is annotated.

    This is the quantity that equation 6 of Oneata et al. maximises. A tube with no box in such a frame scores 0 there.

    Parameters
    ----------
    truth, tubes : Tubes or array of shape (n, n_frames, 4)
        The objects and the proposals of one video.

    Returns
    -------
    array of shape (n_objects, n_tubes)
        NaN for an object that is annotated in no frame.
    """
    truth, tubes = pair(truth, tubes)
    return _per_object(_summed_iou(truth, tubes), truth.present.sum(axis=1, keepdims=True), truth)


def spatio_temporal_iou(truth: Any, tubes: Any) -> np.ndarray:
    """Return the IoU of boxes, averaged over the frames in which either the object or the tube has one.

    Unlike `average_overlap`, whose arguments and result it shares, this charges a tube for outlasting its object.
    It reads a frame with no box as one with no object, unless the frame is not ``observed``.
    """
    truth, tubes = pair(truth, tubes)
    in_truth, in_tubes = truth.present.astype(float), tubes.present.astype(float)
    in_either = in_truth.sum(axis=1, keepdims=True) + in_tubes.sum(axis=1) - in_truth @ in_tubes.T
    return _per_object(_summed_iou(truth, tubes), in_either, truth)


def mask_overlap(truth: Tubes, tubes: Tubes) -> np.ndarray:
    """Return the IoU of masks, averaged over the frames in which the object is seen.

    The arguments and the result are those of `average_overlap`, but both sides must carry masks. Every mask of every
    tube is drawn, so pass the head of a long list.
    """
    truth, tubes = pair(truth, tubes)
    return _per_object(summed_mask_iou(truth, tubes), truth.present.sum(axis=1, keepdims=True), truth)
