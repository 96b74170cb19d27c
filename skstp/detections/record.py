"""The detections of one frame."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from skstp.masks.runs import NO_RUNS, to_runs
from skstp.tubes import box_area, box_iou, box_of

MAX_DETECTIONS = 2000
_KEYS = ("boxes", "masks", "scores", "names")
_FORMS = (
    "Return boxes (n, 4) as x0, y0, x1, y1 in pixels, those with a score (n, 5), bool masks (n, height, width), or a "
    "dict with 'boxes' or 'masks', and optionally 'scores' and 'names'."
)
_SAME_IOU = 0.75  # of two boxes of one object, to which a detector may give different classes


class FrameDetections(NamedTuple):
    """Arrays with a row for each object. ``runs`` holds the run lengths of the masks, which are empty if unknown."""

    boxes: np.ndarray
    scores: np.ndarray
    names: np.ndarray
    runs: np.ndarray

    def take(self, rows: np.ndarray) -> FrameDetections:
        return FrameDetections(*(column[rows] for column in self))

    def distinct(self, min_score: float, frame_shape: tuple[int, ...]) -> FrameDetections:
        """Return the likely detections, best first and cut to the frame, without those that repeat a better one."""
        found = self._replace(boxes=self.boxes.clip(0, frame_shape[1::-1] * 2).astype(np.float32))
        found = found.take((found.scores >= min_score) & (box_area(found.boxes) > 0))
        if len(found.boxes) > MAX_DETECTIONS:
            raise ValueError(
                f"A frame has {len(found.boxes)} detections, past the limit of {MAX_DETECTIONS}. Raise min_score."
            )
        found = found.take(np.argsort(-found.scores, kind="stable"))
        repeats = np.tril(box_iou(found.boxes[:, None], found.boxes) > _SAME_IOU, -1)
        return found.take(np.flatnonzero(~repeats.any(axis=1)))


def concatenate(found: Iterable[FrameDetections]) -> FrameDetections:
    return FrameDetections(*map(np.concatenate, zip(*found, strict=True)))


def _columns(result: Any) -> dict[str, np.ndarray]:
    if isinstance(result, Mapping):
        if unknown := [key for key in result if key not in _KEYS]:
            raise ValueError(f"it has the key {unknown[0]!r}")
        return {key: np.asarray(value) for key, value in result.items() if value is not None}
    array = np.asarray([] if result is None else result)
    if array.ndim == 2 and array.shape[1] == 5:
        return {"boxes": array[:, :4], "scores": array[:, 4]}
    return {"masks" if array.ndim == 3 else "boxes": array}


def _checked(columns: dict[str, np.ndarray], shape: tuple[int, ...]) -> FrameDetections:
    if not columns.keys() & {"boxes", "masks"}:
        raise ValueError("it has neither boxes nor masks")
    count = len(columns["boxes" if "boxes" in columns else "masks"])
    for key, row in zip(_KEYS, [(4,), shape[:2], (), ()], strict=True):
        if key in columns and (count or columns[key].size) and columns[key].shape != (count, *row):
            raise ValueError(f"its {key} have the shape {columns[key].shape}, not {(count, *row)}")
    masks = columns["masks"] > 0.5 if "masks" in columns else None
    boxes = columns["boxes"] if masks is None or "boxes" in columns else np.nan_to_num(list(map(box_of, masks)))
    boxes, scores = boxes.astype(float).reshape(-1, 4), columns.get("scores", np.ones(count)).astype(float)
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise ValueError("it holds NaN or infinity")
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise ValueError("a box is inverted, as if it had a width and a height in place of its second corner")
    if 0 < boxes.max(initial=0) <= 1.5 and (boxes % 1).any():
        raise ValueError("its boxes seem to be shares of the frame")
    runs = np.fromiter([NO_RUNS] * count if masks is None else map(to_runs, masks), object, count)
    return FrameDetections(boxes, scores, columns.get("names", np.full(count, "")).astype(str), runs)


def check_detections(result: Any, frame_shape: tuple[int, ...]) -> FrameDetections:
    """Return what a detector gave for a frame as `FrameDetections`."""
    try:
        return _checked(_columns(result), frame_shape)
    except (ValueError, TypeError) as error:
        raise ValueError(f"The detector's result cannot be used: {error}. {_FORMS}") from None
