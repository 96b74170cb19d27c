"""Checks that bring the arguments of `Tubes` to their stored form."""

from typing import Any

import numpy as np

MAX_ID = 2**53 - 1
"""The largest id, which is the largest integer that every reader of JSON keeps exact."""


def check_boxes(boxes: Any) -> np.ndarray:
    boxes = np.asarray(boxes, np.float32)
    if boxes.ndim not in (2, 3) or boxes.shape[-1] != 4:
        raise ValueError(f"Boxes must have the shape (n_tubes, n_frames, 4) or (n_frames, 4); got {boxes.shape}.")
    boxes = boxes[None] if boxes.ndim == 2 else boxes
    # As complex numbers and as wider integers, a box's parts are handled at once, which is three times as fast.
    corners = np.ascontiguousarray(boxes).view(np.complex64)
    with np.errstate(invalid="ignore", over="ignore"):  # The error below says more than NumPy's warning would.
        sizes = (corners[..., 1:] - corners[..., :1]).view(np.float32)
    sound = ((sizes >= 0) & (sizes < np.inf)).view(np.uint16)[..., 0] == 0x0101  # both flags are true
    sound |= np.isnan(corners.view(np.float32)).view(np.uint32)[..., 0] == 0x01010101  # all four are
    if not sound.all():
        tube, frame = np.argwhere(~sound)[0]
        fault = "inverted" if np.isfinite(boxes[tube, frame]).all() else "not finite"
        raise ValueError(
            f"The box {boxes[tube, frame].tolist()} of tube {tube} in frame {frame} is {fault}. Give x0, y0, x1, y1 "
            "(corners, not a width and a height), or four NaN for a frame with no box."
        )
    return boxes


def check_ids(ids: Any, n_tubes: int) -> np.ndarray:
    ids = np.arange(n_tubes) if ids is None else np.array(ids, ndmin=1)
    if ids.shape != (n_tubes,):
        raise ValueError(f"There are {n_tubes} tubes but ids has the shape {ids.shape}. Give one for each tube.")
    if n_tubes and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() > MAX_ID):
        raise ValueError(f"ids must be integers from 0 to {MAX_ID}; got {ids}. Put text in names.")
    values, counts = np.unique(ids, return_counts=True)
    if len(values) < n_tubes:
        raise ValueError(f"Several tubes have the id {values[counts > 1][0]}. Give each tube its own.")
    return ids.astype(np.int64)


def check_flags(flags: Any, name: str, shape: tuple[int, ...], default: bool) -> np.ndarray:
    flags = np.full(shape, default) if flags is None else np.array(flags, ndmin=len(shape))
    if flags.shape != shape or (flags.size and flags.dtype != bool):
        raise ValueError(
            f"{name} must be a bool array of the shape {shape}, to match the boxes; got {flags.dtype} {flags.shape}."
        )
    return flags.astype(bool, copy=False)


def check_confidence(confidence: Any, present: np.ndarray) -> np.ndarray:
    confidence = np.atleast_2d(np.asarray(np.nan if confidence is None else confidence, np.float32))
    if np.isnan(confidence).all():
        return np.broadcast_to(np.float32(np.nan), present.shape)  # which takes no memory
    if confidence.shape != present.shape:
        raise ValueError(f"confidence must have the shape {present.shape}, to match the boxes; got {confidence.shape}.")
    if (wrong := confidence[(confidence < 0) | (confidence > 1)]).size:
        raise ValueError(f"confidence must lie in 0..1, or be NaN; got {wrong[0]}.")
    return np.where(present, confidence, np.float32(np.nan))
