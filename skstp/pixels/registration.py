"""Align the frames of a camera that is still, or only shakes and drifts."""

import cv2
import numpy as np

_CORNERS = 80
_LEAST_SHIFT = 0.1  # pixels; warping by less would only blur
_CAP = 12  # grey levels; larger differences are objects, and say nothing of the alignment


def warp(image: np.ndarray, motion: np.ndarray | None, *, inverse: bool = False) -> np.ndarray:
    """Move an image from the reference frame to another by that frame's ``motion``, or with ``inverse`` back."""
    if motion is None:
        return image
    flags = cv2.INTER_LINEAR | (cv2.WARP_INVERSE_MAP if inverse else 0)
    return cv2.warpAffine(image, motion, image.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _residual(first: np.ndarray, second: np.ndarray) -> float:
    return float(cv2.mean(np.minimum(cv2.absdiff(first, second), _CAP))[0])


class Registration:
    """Finds the similarity that takes a grey reference frame to other frames."""

    def __init__(self, reference: np.ndarray) -> None:
        self._reference = reference
        self._corners = cv2.goodFeaturesToTrack(reference, _CORNERS, 0.01, max(reference.shape) / 16)

    def motion(self, grey: np.ndarray) -> np.ndarray | None:
        """Return the matrix (2, 3), or None if the frame is best left where it is."""
        if self._corners is None or len(self._corners) < 4:
            return None
        moved = cv2.calcOpticalFlowPyrLK(self._reference, grey, self._corners, self._corners.copy(), winSize=(11, 11))[
            0
        ]
        if np.median(np.hypot(*(moved - self._corners)[:, 0].T)) < _LEAST_SHIFT:
            return None
        motion = cv2.estimateAffinePartial2D(self._corners, moved, ransacReprojThreshold=0.5, maxIters=200)[0]
        if motion is None or not np.isfinite(motion).all():
            return None
        # On a plain ground the corners lie on the objects, so the pixels have the last word.
        is_better = _residual(warp(self._reference, motion), grey) < _residual(self._reference, grey)
        return motion if is_better else None
