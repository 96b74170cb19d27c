"""Three measures of how well each tube of a video matches each of its objects."""

from typing import Any

import numpy as np

from skstp.tubes import Tubes, box_iou, check_truth


def _check_pair(truth: Any, tubes: Any) -> tuple[Tubes, Tubes]:
    tubes = tubes if isinstance(tubes, Tubes) else Tubes(tubes)
    return check_truth([truth], ["the prediction"], [tubes.n_frames], [tubes.frame_shape])[0], tubes


def _per_object(totals: np.ndarray, counts: np.ndarray, truth: Tubes) -> np.ndarray:
    """Divide, leaving NaN for the objects that are annotated in no frame."""
    annotated = truth.present.any(axis=1, keepdims=True)
    return np.divide(totals, counts, out=np.full(totals.shape, np.nan), where=annotated)


def _summed_iou(truth: Tubes, tubes: Tubes) -> np.ndarray:
    totals = np.zeros((len(truth), len(tubes)))
    for index, (boxes, seen) in enumerate(zip(truth.boxes, truth.present, strict=True)):
        totals[index] = box_iou(boxes[seen].astype(float), tubes.boxes[:, seen].astype(float)).sum(axis=1)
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
    truth, tubes = _check_pair(truth, tubes)
    return _per_object(_summed_iou(truth, tubes), truth.present.sum(axis=1, keepdims=True), truth)


def spatio_temporal_iou(truth: Any, tubes: Any) -> np.ndarray:
    """Return the IoU of boxes, averaged over the frames in which either the object or the tube has one.

    Unlike `average_overlap`, whose arguments and result it shares, this charges a tube for outlasting its object.
    It reads a frame with no box as one with no object, so it needs truth that is annotated in every frame.
    """
    truth, tubes = _check_pair(truth, tubes)
    in_truth, in_tubes = truth.present.astype(float), tubes.present.astype(float)
    in_either = in_truth.sum(axis=1, keepdims=True) + in_tubes.sum(axis=1) - in_truth @ in_tubes.T
    return _per_object(_summed_iou(truth, tubes), in_either, truth)


def mask_overlap(truth: Tubes, tubes: Tubes) -> np.ndarray:
    """Return the IoU of masks (the J of DAVIS), averaged over the frames in which the object is seen.

    The arguments and the result are those of `average_overlap`, but both sides must carry masks. Every mask of every
    tube is drawn, so pass the head of a long list.
    """
    truth, tubes = _check_pair(truth, tubes)
    totals = np.zeros((len(truth), len(tubes)))
    for frame in np.flatnonzero(truth.present.any(axis=0)).tolist():
        objects = {index: truth.frame_mask(index, frame) for index in np.flatnonzero(truth.present[:, frame]).tolist()}
        for tube in np.flatnonzero(tubes.present[:, frame]).tolist():
            mask = tubes.frame_mask(tube, frame)
            for index, target in objects.items():
                totals[index, tube] += np.count_nonzero(mask & target) / (np.count_nonzero(mask | target) or 1)
    return _per_object(totals, truth.present.sum(axis=1, keepdims=True), truth)
