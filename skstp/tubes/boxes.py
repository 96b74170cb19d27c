"""Arrays of boxes ``x0, y0, x1, y1``."""

import numpy as np

MAX_BOXES = 100_000_000


def blank_boxes(n_tubes: int, n_frames: int) -> np.ndarray:
    """Return boxes that are all NaN, unless there would be too many."""
    if max(n_tubes, 1) * n_frames > MAX_BOXES:
        raise ValueError(
            f"{n_tubes} tubes over {n_frames} frames are past the limit of {MAX_BOXES:,} boxes in one Tubes. "
            "Check the frame numbers, or go shot by shot with skstp.propose_shots or skstp.io.read_shots."
        )
    return np.full((n_tubes, n_frames, 4), np.nan, np.float32)


def box_of(mask: np.ndarray) -> np.ndarray:
    """Return the tight box around a frame's mask, or NaN if it is empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1] if rows.size else [np.nan] * 4, np.float32)


def box_shared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the area of the intersection of boxes that broadcast together; NaN where either is missing."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return width.clip(0) * height.clip(0)


def box_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the intersection over union of boxes that broadcast together; 0 where either is missing or empty."""
    shared = box_shared(a, b)
    union = box_area(a) + box_area(b) - shared
    return np.divide(shared, union, out=np.zeros(union.shape, np.result_type(union, np.float32)), where=union > 0)


def box_area(boxes: np.ndarray) -> np.ndarray:
    """Return the areas of boxes of shape (..., 4)."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def clip_boxes(boxes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return boxes cut to a frame of this height and width, and NaN for those that hold none of it."""
    boxes = boxes.clip(0, shape[::-1] * 2)
    boxes[box_area(boxes) == 0] = np.nan
    return boxes


def interpolate_boxes(boxes: np.ndarray) -> np.ndarray:
    """Return boxes (n_tubes, n_frames, 4) that go in a line through each gap."""
    filled = boxes.copy()
    for tube in filled:
        if len(known := np.flatnonzero(~np.isnan(tube[:, 0]))):
            span = np.arange(known[0], known[-1] + 1)
            tube[span] = np.transpose([np.interp(span, known, side) for side in tube[known].T])
    return filled
